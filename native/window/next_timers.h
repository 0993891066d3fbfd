#pragma once

#include <algorithm>
#include <string>

#include "record/byte_io.h"
#include "record/timestamp.h"

namespace streambox {

// The present time in both of Beam's time domains.
struct Clocks {
  Timestamp watermark;
  Timestamp processing_time;
};

// The earliest timer in each time domain, and the earliest watermark hold, of a window or of a set
// of windows. kMaxTimestamp means that there is none.
struct NextTimers {
  // A timer is due once its clock has passed it.
  Timestamp event_time = kMaxTimestamp;
  Timestamp processing_time = kMaxTimestamp;
  // The output watermark must not pass this time.
  Timestamp hold = kMaxTimestamp;

  // Lowers each time to that of `other`, where that is earlier.
  void include(const NextTimers& other) {
    event_time = std::min(event_time, other.event_time);
    processing_time = std::min(processing_time, other.processing_time);
    hold = std::min(hold, other.hold);
  }

  bool has_any_before(const NextTimers& limits) const {
    return event_time < limits.event_time || processing_time < limits.processing_time ||
           hold < limits.hold;
  }

  // These bytes are stored in snapshots.
  void save(std::string& out) const {
    // The other two times are stored only if either is set.
    const bool has_more = std::min(processing_time, hold) < kMaxTimestamp;
    put_number(out, event_time);
    put_number(out, has_more);
    if (!has_more) return;
    put_number(out, processing_time);
    put_number(out, hold);
  }

  static NextTimers restore(ByteReader& in) {
    const auto saved_event_time = in.number<Timestamp>();
    if (!in.number<bool>()) return {saved_event_time};
    return {saved_event_time, in.number<Timestamp>(), in.number<Timestamp>()};
  }
};

}  // namespace streambox
