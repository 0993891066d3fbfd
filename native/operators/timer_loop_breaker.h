#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "operators/state_and_timers.h"
#include "operators/timer_loops.h"

namespace streambox {

// Ends a StatefulShard's endless loops of timers, in which each firing sets the next, so that the
// job can finish. TimerLoops decides which loops are endless. This class records which timers are
// set by each firing that could be part of an endless loop, which the shard marks with
// `looping_domain`, and it drops those timers when the loop must end. Not thread-safe; borrows
// states until end_task().
class TimerLoopBreaker {
 public:
  void count_records(size_t count) { loops_.count_records(count); }

  void note_timer_set(const DoFnState& state, std::string_view name) {
    if (state.looping_domain) names_set_[&state].emplace(name);
  }
  void note_timer_cleared(const DoFnState& state, std::string_view name) {
    if (state.looping_domain) names_set_[&state].erase(std::string(name));
  }

  // Decides whether the loop's next timer fires at once, fires at its time, or is dropped, and
  // drops it in the last case. Call this at the end of a task for each state that has a
  // `looping_domain`, which it resets. `processing_time` is empty if a TestStream controls
  // processing time.
  TimerLoops::Decision review(DoFnState& state, std::optional<Timestamp> processing_time,
                              TimerLoops::RealTime now);
  void end_task() { names_set_.clear(); }

  // Call this before a state is erased.
  void forget(const DoFnState& state) {
    if (!loops_.empty()) loops_.forget(loop_id(state));
  }

  uint64_t dropped_timers() const { return dropped_timers_; }

 private:
  static std::string loop_id(const DoFnState& state);

  TimerLoops loops_;
  // The names of the timers that the running task has set in states that have a `looping_domain`.
  std::unordered_map<const DoFnState*, std::set<std::string, std::less<>>> names_set_;
  uint64_t dropped_timers_ = 0;
};

}  // namespace streambox
