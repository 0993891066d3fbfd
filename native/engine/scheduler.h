#pragma once

#include <memory>
#include <vector>

#include "engine/advice.h"
#include "engine/job_state.h"
#include "engine/output_router.h"

namespace streambox {

// Starts the tasks that the SchedulingPolicy chooses, and keeps count of them until they end.
// Each claim returns a task that is now running, or null if there is none to start.
//
// The caller must hold the job's lock. It borrows the job's state.
class Scheduler {
 public:
  explicit Scheduler(JobState& job);

  // The most urgent task. If `host_can_take_task` is false, the host cannot run another task now,
  // and only a native task is started.
  const Task* claim(Instant now, bool host_can_take_task);
  // A task of a node that the producer has backlogged, to run inside the producer's task.
  const Task* claim_downstream(NodeId producer);
  // A task of the stage `consumer` that takes its elements straight from the producer's task.
  // `timestamp` is that of the first element.
  const Task* claim_fused(const OutputRouter::Producer& producer, NodeId consumer,
                          Timestamp timestamp);
  // A spill, if memory is short. `nested` says that it will run inside the calling thread's own
  // task.
  const Task* claim_spill(bool nested);
  // A task in which a grouping or a row plan takes what the producer has just emitted to an output
  // port, if no idle thread would. The producer's thread runs it while the bundle is still in
  // cache.
  const Task* claim_inline_consumer(NodeId producer, uint32_t port);

  // Takes a task that has done its work out of the running tasks, and hands it to the caller.
  std::unique_ptr<Task> remove(TaskId id);

  Advice advise(Task& task, bool threads_are_idle);

  // When a thread that found no task should ask again, even if nothing wakes it.
  Instant next_deadline(Instant now, Timestamp processing_time, bool host_can_take_task);

 private:
  const Task* claim_most_urgent(Instant now, bool host_can_take_task) REQUIRES(job_.mutex);
  const Task* claim_round_robin(Instant now, bool host_can_take_task) REQUIRES(job_.mutex);
  const Task* claim_from(NodeId node, bool nested) REQUIRES(job_.mutex);
  const Task* claim_read(Instant now, bool host_can_take_task) REQUIRES(job_.mutex);

  TaskContext context_for(NodeId node, bool nested) REQUIRES(job_.mutex);
  Task& start(std::unique_ptr<Task> task) REQUIRES(job_.mutex);
  void mark_if_draining(Task& task) const REQUIRES(job_.mutex);
  bool is_behind_watermark(const Task& task) const REQUIRES(job_.mutex);
  bool is_dram_heavy(const Task& task) const REQUIRES(job_.mutex);
  // Whether no task may start while one of an older epoch is running. Benchmarks use this mode as
  // the baseline for out-of-order processing of epochs.
  bool keeps_epochs_in_order() const {
    return job_.plan.scheduling == Plan::Scheduling::kEpochsInOrder;
  }
  bool has_running_task_before(Timestamp epoch) const REQUIRES(job_.mutex);
  bool must_wait_for_spills() const REQUIRES(job_.mutex);

  JobState& job_;
  const std::vector<NodeId> native_sources_;
  bool has_spilled_ GUARDED_BY(job_.mutex) = false;
};

}  // namespace streambox
