#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "engine/advice.h"
#include "engine/checkpoint_coordinator.h"
#include "engine/host.h"
#include "engine/job_monitor.h"
#include "engine/job_state.h"
#include "engine/output_router.h"
#include "engine/plan.h"
#include "engine/scheduler.h"
#include "engine/state_access.h"
#include "engine/task.h"

namespace streambox {

// Runs one plan on threads that the host lends; the engine has no threads of its own. This class is
// the task loop: a thread claims a task, runs it, emits its output and completes it. Snapshots,
// state and status are reached through checkpoints(), state_access() and monitor().
//
// Thread-safe, though the calls for one task must not overlap. One lock covers scheduling and
// progress, and is taken a few times for each bundle; tasks run outside it. The host and the memory
// must outlive the engine, and the engine must outlive every bundle made from its allocator. A call
// with the id of a task that is not running throws std::invalid_argument.
class Engine {
 public:
  // A task, or else the reason why there is none.
  struct Next {
    const Task* task = nullptr;
    // The job has finished or been stopped.
    bool over = false;
    // Otherwise the thread should ask again at this time, or when the host is woken.
    Instant deadline = Instant::max();
  };

  // Throws std::invalid_argument for an invalid plan, and TransportError if a native source cannot
  // listen.
  Engine(Plan plan, Host& host, MemoryTier& dram,
         const MemoryNodes& machine = MemoryNodes::uniform());

  const Plan& plan() const { return job_.plan; }
  SlabAllocator& allocator() { return job_.allocator; }
  // Null if the plan has no spill directory.
  SpillArea* spill_area() { return job_.spill.get(); }

  CheckpointCoordinator& checkpoints() { return checkpoints_; }
  StateAccess& state_access() { return state_access_; }
  JobMonitor& monitor() { return monitor_; }

  // Runs native tasks on this thread, most urgent first, until the most urgent task is one for the
  // host or there is none. Throws JobFailed, on every thread, once the job has failed.
  Next next();

  // These two are the parts of next(). claim() takes the most urgent task of any kind, or only a
  // native task if `host_can_take_task` is false because the host cannot run another task now.
  // execute() does the engine's part of the task. It returns true if the host's part is left;
  // otherwise the task is complete.
  Next claim(bool host_can_take_task = true);
  bool execute(const Task& task);

  // Returns a task of a backlogged node downstream of `task`, which the host must run before `task`
  // goes on. Returns null if there is none.
  const Task* next_downstream(TaskId task);
  // Returns a task of the stage that reads one of the node's output ports, or null if the elements
  // must be emitted as rows for now. The host passes that task its elements directly, and completes
  // it before `task`. `timestamp` is that of the first element. Throws std::invalid_argument unless
  // the port leads to just one stage, which has neither state nor restrictions.
  const Task* fuse(TaskId task, uint32_t port, Timestamp timestamp);
  Advice advise(TaskId task);
  const Task& task(TaskId id);

  // Sends a bundle to the consumers of one of the node's output ports. If they are native and no
  // other thread is free, their work is done here, while the bundle is in cache.
  Advice emit(TaskId task, uint32_t port, BundleRef bundle);
  // Hands back records that need a window of a side input that cannot be read yet.
  void defer(TaskId task, BundleRef bundle, size_t side_input, Timestamp window_max_timestamp);
  // These hand back a residual of a splittable stage. resume_later() has it run after this task has
  // completed, and share() lets another thread start on it now.
  void resume_later(TaskId task, Residual residual);
  void share(TaskId task, Residual residual);

  // Ends a running task. It may be called from any thread.
  void complete(TaskId task, const Outcome& outcome);

  // An exchange input is a source whose rows come from other subtasks. feed() gives it rows, in the
  // epoch of its last watermark, and advance_exchange_input() gives it its next watermark.
  void feed(NodeId exchange_input, BundleRef bundle);
  void advance_exchange_input(NodeId exchange_input, Timestamp watermark);

  // Gives out no more tasks. Those that are running need not be completed.
  void stop();

 private:
  // Decides what a thread does when no node has a task for it.
  Next idle(Instant now, Timestamp processing_time, bool host_can_take_task) REQUIRES(job_.mutex);
  bool awaits_external_event() REQUIRES(job_.mutex);
  std::string describe_stall() const REQUIRES(job_.mutex);

  // Runs a native part of a task outside the lock, and fails the job if that part throws.
  void run_native_part(const Task& task, const std::function<void(const TaskOutput&)>& body);
  // While memory is short, runs spill tasks inside the calling thread's own task. The lock must not
  // be held.
  void spill_while_memory_is_short();

  ExchangeInputNode& exchange_input_at(NodeId id) REQUIRES(job_.mutex);

  JobState job_;
  Scheduler scheduler_ GUARDED_BY(job_.mutex);
  OutputRouter router_ GUARDED_BY(job_.mutex);
  CheckpointCoordinator checkpoints_;
  StateAccess state_access_;
  JobMonitor monitor_;
};

}  // namespace streambox
