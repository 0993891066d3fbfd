#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "record/byte_io.h"

namespace streambox {

// Beam's encodings of the pane that is a window's first, last and on time, and of no pane at all.
inline constexpr std::string_view kOnlyPane = "\x07";
inline constexpr std::string_view kNoPane = "\x0f";

// Which firing of its window an element came from.
struct Pane {
  enum class Timing : uint8_t { kEarly = 0, kOnTime = 1, kLate = 2, kUnknown = 3 };

  Timing timing = Timing::kUnknown;
  bool is_first = true;
  bool is_last = true;
  int64_t index = 0;
  // The pane's index among the panes that are not early, or -1 for an early pane.
  int64_t non_speculative_index = 0;

  // These two use the encoding of Beam's PaneInfoCoder. read() skips any element metadata that
  // follows the pane.
  static Pane read(ByteReader& in);
  std::string encode() const;

  bool operator==(const Pane&) const = default;
};

}  // namespace streambox
