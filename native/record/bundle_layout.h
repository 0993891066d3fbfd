#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "record/timestamp.h"
#include "record/window.h"

// A bundle's slab holds a header, the rows, the span table, unused room, and then the arena of long
// fields, which ends where the slab does. docs/dev/formats.md describes the layout, and Java's
// BundleLayout must agree with this file.

namespace streambox {

// Offsets are 32 bits, and Java's buffers are indexed by int.
inline constexpr size_t kMaxBundleBytes = size_t{1} << 30;

struct BundleHeader {
  uint32_t row_count;
  uint32_t span_count;
};

// One entry of the span table. Its offsets count from the start of the slab.
struct SpanRecord {
  uint32_t first_row;
  uint32_t window_kind;
  Timestamp window_start;
  Timestamp window_max_timestamp;
  uint32_t window_offset;
  uint32_t window_length;
  uint32_t pane_offset;
  uint32_t pane_length;

  // `store` copies bytes into the bundle's arena, and returns their offset.
  template <typename Store>
  static SpanRecord make(uint32_t first, const Window& window, std::string_view pane, Store store) {
    return {first,
            static_cast<uint32_t>(window.kind),
            window.start,
            window.max_timestamp,
            store(window.encoded),
            static_cast<uint32_t>(window.encoded.size()),
            store(pane),
            static_cast<uint32_t>(pane.size())};
  }
};

static_assert(sizeof(BundleHeader) == 8 && sizeof(SpanRecord) == 40);

}  // namespace streambox
