#pragma once

#include <algorithm>
#include <optional>

#include "engine/host.h"
#include "engine/plan.h"

namespace streambox {

// Times how long a node's output takes to follow the sources' watermark. A lap starts when the
// output falls behind that watermark, and ends when the output reaches the value that the watermark
// had then. Call read() whenever either moves. Not thread-safe.
class DelayStopwatch {
 public:
  DelayStopwatch(const Plan& plan, NodeId node) : node_(node) {
    const auto* grouping = std::get_if<GroupingSpec>(&plan.nodes[node].kind);
    if (grouping != nullptr) allowed_lateness_ = grouping->windowing.allowed_lateness;
  }

  // Returns the current delay. A lap that has just ended counts too, or a job that is always behind
  // would seem to catch up each time that a new lap starts.
  Instant::duration read(const WatermarkGraph& watermarks, Instant now) {
    // A grouping keeps its windows open for the allowed lateness, which does not count as delay.
    const Timestamp reached = watermarks.output(node_) + allowed_lateness_;
    const Timestamp frontier = watermarks.frontier(node_);
    // The frontier falls when a splittable stage gets a restriction.
    goal_ = std::min(goal_, frontier);
    const Instant::duration lap = now - started_.value_or(now);
    if (!started_ || reached >= goal_) {
      const bool is_behind = reached < frontier;
      last_lap_ = is_behind ? lap : Instant::duration();
      started_ = is_behind ? std::optional(now) : std::nullopt;
      goal_ = frontier;
    }
    update_longest_lap(lap, now);
    return std::max(started_ ? lap : Instant::duration(), last_lap_);
  }

  // The longest lap that read() has seen in the current period of kPeriod or the one before.
  Instant::duration longest_recent_lap() const {
    return std::max(longest_, longest_in_last_period_);
  }

 private:
  static constexpr std::chrono::seconds kPeriod{1};

  void update_longest_lap(Instant::duration lap, Instant now) {
    if (now >= period_end_) {
      const bool is_next_period = now < period_end_ + kPeriod;
      longest_in_last_period_ = is_next_period ? longest_ : Instant::duration();
      longest_ = {};
      period_end_ = (is_next_period ? period_end_ : now) + kPeriod;
    }
    longest_ = std::max(longest_, lap);
  }

  NodeId node_;
  Timestamp allowed_lateness_ = 0;
  std::optional<Instant> started_;
  // The watermark that the node's output must reach to end the current lap.
  Timestamp goal_ = kMinTimestamp;
  Instant::duration last_lap_{};
  Instant period_end_;
  Instant::duration longest_{};
  Instant::duration longest_in_last_period_{};
};

}  // namespace streambox
