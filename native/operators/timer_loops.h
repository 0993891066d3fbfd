#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "state/timer_set.h"
#include "state/user_state.h"

namespace streambox {

// Decides when to end a loop of timers, in which each firing sets the next, once no more input can
// come. A loop that processes buffered records must run to its end, but a heartbeat has no end and
// would keep the job from finishing. They are told apart by what happens to the state of the loop's
// key and window between two reviews, which are calls of review():
//
// - If a variable has shrunk or counted down, the loop goes on.
// - If the state has changed in another way, it may be a cursor or a count of heartbeats. The loop
//   has one firing for each byte that its state had at the first review, since a cursor may have
//   that many records to pass. It then goes on for as long as an allowance lasts, which all of a
//   shard's loops share.
// - If it has not changed, the loop may be waiting for the clock. Its timers are left to fire at
//   their own times for a grace period, and then it ends. A loop with no state ends at once.
//
// Each StatefulShard has one of these objects. It is not saved in snapshots, so a restored loop
// starts afresh. Not thread-safe.
class TimerLoops {
 public:
  using RealTime = std::chrono::steady_clock::time_point;

  static constexpr uint8_t kFiringsPerReview = 50;
  static constexpr std::chrono::milliseconds kGracePeriod{5000};
  // The shared allowance is one firing for each record received, plus kMaxAllowance firings. Once
  // kGracePeriod has passed since a loop first drew on it, that addition falls to kMinAllowance.
  static constexpr uint64_t kMinAllowance = 10'000;
  static constexpr uint64_t kMaxAllowance = 1'000'000;

  // Whether the loop's next timer fires without waiting for its time, fires at its time, or is
  // dropped.
  enum class Decision { kFireAtOnce, kFireOnTime, kDrop };

  // The firing that is being reviewed.
  struct Firing {
    TimeDomain domain;
    // The names of the timers that the firing set, end to end. A timer's tag can carry a position,
    // as state can.
    std::string names_set;
    // The time of the earliest processing-time timer that is now set.
    Timestamp next_time;
    // This is empty if a TestStream moves processing time, since the loop then cannot wait for the
    // clock.
    std::optional<Timestamp> processing_time;
    RealTime now;
  };

  // `loop_id` identifies the key and window. Call this after every kFiringsPerReview firings that
  // set a timer, or after the very next one if the last decision was not kFireAtOnce.
  Decision review(const std::string& loop_id, const UserState& state, const Firing& firing);

  bool empty() const { return loops_.empty(); }
  void forget(const std::string& loop_id) { loops_.erase(loop_id); }

  // New records renew the allowance.
  void count_records(size_t count);

 private:
  // What the last review of a loop found.
  struct Loop {
    std::vector<UserState::Summary> variables;
    std::string names_set;
    // Summarising takes time for each entry, so large state is looked at less often.
    size_t reviews_to_skip = 0;
    uint64_t firings_since_summary = 0;
    // The firings that the loop may have before it draws on the shared allowance. This is never
    // renewed, or a heartbeat that adds to its state would have no end.
    uint64_t own_allowance = 0;
    // The processing time at which the grace period ends. It is set when the state is first found
    // unchanged since it last shrank.
    std::optional<Timestamp> end_of_grace;
  };

  Decision draw_on_allowance(Loop& loop, uint64_t firings, RealTime now);
  static Decision wait_for_clock(Loop& loop, const Firing& firing);

  std::unordered_map<std::string, Loop> loops_;
  uint64_t records_ = 0;
  // The firings drawn from the shared allowance since it was renewed, and when the first was drawn.
  uint64_t drawn_firings_ = 0;
  RealTime first_drawn_;
};

}  // namespace streambox
