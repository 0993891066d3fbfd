#pragma once

#include <algorithm>
#include <optional>

#include "engine/host.h"
#include "engine/plan.h"

namespace streambox {

// A job's processing time. It follows the host's wall clock, unless the plan has a TestStream,
// which then moves it. Not thread-safe; borrows the host.
class ProcessingClock {
 public:
  ProcessingClock(const Plan& plan, Host& host) : host_(host), wall_time_(host.wall_time()) {
    if (std::ranges::any_of(plan.nodes, &NodeSpec::has_test_stream)) {
      test_stream_time_ = kMinTimestamp;
    }
  }

  // The time as of the last tick().
  Timestamp time() const { return test_stream_time_.value_or(wall_time_); }
  void tick() { wall_time_ = host_.wall_time(); }

  bool follows_test_stream() const { return test_stream_time_.has_value(); }

  // These two do nothing without a TestStream.
  void advance_test_stream(Timestamp millis) {
    if (!test_stream_time_) return;
    const Timestamp advance = std::clamp<Timestamp>(millis, 0, kForever);
    test_stream_time_ = std::min(*test_stream_time_ + advance, kMaxTimestamp);
  }
  void restore_test_stream(Timestamp restored) {
    if (test_stream_time_) test_stream_time_ = restored;
  }

 private:
  Host& host_;
  Timestamp wall_time_;
  std::optional<Timestamp> test_stream_time_;
};

}  // namespace streambox
