#pragma once

#include <algorithm>
#include <optional>

#include "window/window_assigner.h"

namespace streambox {

// A duration that is long enough to carry any window's end past the end of time.
inline constexpr Timestamp kForever = kMaxTimestamp - kMinTimestamp;

// How an operator's input is windowed, and when its windows close. A record for a closed window is
// late and is dropped.
struct Windowing {
  // Assigns windows to the rows whose window is Window::by_timestamp(), a marker that says that
  // their windows follow from their timestamps. Other rows have an explicit window.
  std::optional<WindowAssigner> assigner;
  // How long after its end a window stays open.
  Timestamp allowed_lateness = 0;
  // If this is positive, each row with the by_timestamp() marker starts a session of this length,
  // and there is no assigner.
  Timestamp session_gap = 0;

  // The last watermark at which the window is open.
  Timestamp expiry(Timestamp window_max_timestamp) const {
    return std::min(window_max_timestamp, kEndOfGlobalWindow - allowed_lateness) + allowed_lateness;
  }

  bool is_closed(Timestamp window_max_timestamp, Timestamp watermark) const {
    return watermark > expiry(window_max_timestamp);
  }
};

}  // namespace streambox
