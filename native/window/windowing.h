#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "window/window_grid.h"

namespace streambox {

// Long enough to carry any window's end past the end of time.
inline constexpr Timestamp kForever = kMaxTimestamp - kMinTimestamp;

// Beam's encoding of the pane that is a window's first, last and on time.
inline constexpr std::string_view kOnlyPane = "\x07";

// How an operator's input is windowed, and when its windows close. A window fires once, as it
// closes; a record for a closed window is late and is dropped.
struct Windowing {
  // Resolves spans that are windowed by timestamp. Other spans name their window.
  std::optional<WindowGrid> grid;
  // How long after its end a window stays open: 0 for the default trigger, the allowed lateness
  // for the Never trigger, and kForever for bounded input, where nothing is late.
  Timestamp closing_delay = 0;

  bool is_closed(Timestamp window_max_timestamp, Timestamp watermark) const {
    return watermark >
           std::min(window_max_timestamp, kEndOfGlobalWindow - closing_delay) + closing_delay;
  }
};

}  // namespace streambox
