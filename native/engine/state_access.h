#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/job_state.h"
#include "record/bundle_slice.h"

namespace streambox {

// What the host's running tasks may read and write besides their inputs: side inputs, large groups
// and user state.
//
// Each call names a task. It throws std::invalid_argument if that task is not running or lacks what
// is asked for, and std::out_of_range for a bad index. Thread-safe, though the calls for one task
// must not overlap. It borrows the job's state.
class StateAccess {
 public:
  explicit StateAccess(JobState& job) : job_(job) {}

  std::shared_ptr<const PagedValues> side_input(TaskId task, size_t index, const Window& window);
  // Returns a number that rises with each pane of a triggered side input's window. It is 0 before
  // the first pane.
  uint64_t side_input_version(TaskId task, size_t index, const Window& window);

  // The values of an input that is one group, too large to be packed in a bundle.
  std::shared_ptr<const PagedValues> paged_group(TaskId task, size_t input);

  // The user state and timers that a stateful stage's task owns until it completes.
  StatefulShard& user_state(TaskId task);

  // Keeps values alive until the task completes, so that the host can read them page by page.
  // Returns the handle that open_values() takes.
  uint32_t keep_open(TaskId task, std::shared_ptr<const PagedValues> values);
  std::shared_ptr<const PagedValues> open_values(TaskId task, uint32_t handle);

 private:
  friend class Engine;

  // Indexed by handle.
  using OpenValues = std::vector<std::shared_ptr<const PagedValues>>;

  // Hands over what a completed task kept open, for the Engine to free once it has released the
  // job's lock.
  OpenValues take_open_values(TaskId task);

  ViewNode& view_of(TaskId task, size_t side_input) const REQUIRES(job_.mutex);

  JobState& job_;
  std::unordered_map<TaskId, OpenValues> open_ GUARDED_BY(job_.mutex);
};

}  // namespace streambox
