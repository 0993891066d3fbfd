#pragma once

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "operators/state_and_timers.h"

namespace streambox {

// The keys and windows that the running task of a StatefulShard works on. Not thread-safe; borrows
// their states.
class WorkingSet {
 public:
  // How many states ahead a loop over states should prefetch.
  static constexpr size_t kPrefetchLead = 8;

  // A task's work items either all bring records, or all bring timers and expiries.
  void begin_task(bool has_records) { has_records_ = has_records; }
  bool has_records() const { return has_records_; }

  void add_work_item(DoFnState& state) { work_items_.push_back(&state); }
  // The state of each work item, in the order in which the host gets them.
  std::span<DoFnState* const> work_items() const { return work_items_; }
  // The index comes from the host, so this throws std::invalid_argument if it is out of range.
  DoFnState& state_of(uint32_t work_item) const {
    if (work_item >= work_items_.size()) {
      throw std::invalid_argument("the task has no such work item");
    }
    return *work_items_[work_item];
  }

  // Notes that `state` may have to be rescheduled or erased when the task ends, or may have started
  // or stopped buffering input rows.
  void mark_changed(DoFnState& state) {
    if (!std::exchange(state.is_changed, true)) changed_.push_back(&state);
  }
  // Returns the states that were passed to mark_changed(), each once. The caller must clear each
  // state's `is_changed`, or erase the state, before end_task().
  std::span<DoFnState* const> changed() const { return changed_; }

  void end_task() {
    work_items_.clear();
    changed_.clear();
  }

 private:
  bool has_records_ = false;
  std::vector<DoFnState*> work_items_;
  std::vector<DoFnState*> changed_;
};

}  // namespace streambox
