#pragma once

#include <algorithm>
#include <string>

#include "record/byte_io.h"
#include "record/timestamp.h"

namespace streambox {

struct Clocks {
  Timestamp watermark;
  Timestamp processing_time;
};

// When something needs attention, and what it holds back meanwhile. kMaxTimestamp is never.
struct NextTimers {
  // Due once the clock has passed these.
  Timestamp event_time = kMaxTimestamp;
  Timestamp processing_time = kMaxTimestamp;
  Timestamp hold = kMaxTimestamp;

  // Makes it the next timers of both together.
  void include(const NextTimers& other) {
    event_time = std::min(event_time, other.event_time);
    processing_time = std::min(processing_time, other.processing_time);
    hold = std::min(hold, other.hold);
  }

  bool has_any_before(const NextTimers& limits) const {
    return event_time < limits.event_time || processing_time < limits.processing_time ||
           hold < limits.hold;
  }

  void save(std::string& out) const {
    const bool has_more = std::min(processing_time, hold) < kMaxTimestamp;
    put_number(out, event_time);
    put_number(out, has_more);
    if (!has_more) return;
    put_number(out, processing_time);
    put_number(out, hold);
  }

  static NextTimers restore(ByteReader& in) {
    const auto first = in.number<Timestamp>();
    if (!in.number<bool>()) return {first};
    return {first, in.number<Timestamp>(), in.number<Timestamp>()};
  }
};

}  // namespace streambox
