#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "operators/state_and_timers.h"
#include "operators/unfired_panes.h"

namespace streambox {

// Infers in which keys and windows a stateful DoFn may be buffering input rows. A job without
// checkpoints must not acknowledge such rows to their source until the DoFn has output them.
//
// A key and window starts to count as a buffer when records leave it with state and with a way to
// output later: an expiry callback, or a timer that holds the watermark. It stops counting when
//
// - it has no state, or no way to output later;
// - such a timer fires, and leaves all of the collections empty; or
// - the DoFn clears the variable that holds most of the state, and ends the task with less in it.
//   That is how flushing a full batch looks, since a busy key seldom ends a task with no state.
//
// Not thread-safe. It borrows the states that it is given until note_flushes() is called at the end
// of the task.
class BufferedRowsTracker {
 public:
  // `reports_expiry` says whether the DoFn has an @OnWindowExpiration callback. `collections` has
  // the numbers of the state variables that hold many values.
  BufferedRowsTracker(bool reports_expiry, std::vector<uint32_t> collections)
      : reports_expiry_(reports_expiry), collections_(std::move(collections)) {}

  // The counts of the buffers, by the generation of their oldest row.
  UnfiredPanes& unfired_panes() { return unfired_; }
  const UnfiredPanes& unfired_panes() const { return unfired_; }

  // Whether new records could make a buffer of a state that is not one yet.
  bool may_start_buffering(const DoFnState& state) const {
    return state.unfired_since == UnfiredPanes::kNoTag && can_output_later(state);
  }

  void note_timer_firing(DoFnState& state, const Timer& timer) {
    if (timer.holds_watermark() && state.unfired_since != UnfiredPanes::kNoTag) {
      fired_.push_back(&state);
    }
  }
  // Undoes note_timer_firing() for the timers that the host did not get to.
  void note_timers_not_fired(std::span<DoFnState* const> states);
  // Call this in a task of records, before `range` is erased from the state.
  void note_erasing(DoFnState& state, UserState::Range range);

  // Stops counting the buffers that the task has flushed. At the end of a task, call this, and then
  // update() or forget() each changed state.
  void note_flushes();
  // Starts or stops counting `state` as a buffer, by the rules above.
  void update(DoFnState& state, bool task_had_records);
  // Stops counting `state` as a buffer.
  void forget(DoFnState& state) { unfired_.note_fired(state.unfired_since); }

 private:
  // A variable that held most of its key and window's state when the running task cleared it.
  struct ClearedVariable {
    DoFnState* state;
    std::string variable;
    size_t bytes;
  };

  bool can_output_later(const DoFnState& state) const {
    return reports_expiry_ || state.timers.holds_watermark();
  }
  bool has_collected_values(const DoFnState& state) const;

  const bool reports_expiry_;
  const std::vector<uint32_t> collections_;
  UnfiredPanes unfired_;
  std::vector<ClearedVariable> cleared_;
  // The buffers for which the running task fires a timer that can output.
  std::vector<DoFnState*> fired_;
};

}  // namespace streambox
