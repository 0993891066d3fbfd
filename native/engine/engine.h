#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/ack_tracker.h"
#include "engine/host.h"
#include "engine/nodes.h"
#include "engine/plan.h"
#include "engine/scheduler.h"
#include "engine/status_board.h"
#include "engine/topology.h"
#include "engine/withheld_outputs.h"
#include "snapshot/chores.h"

namespace streambox {

class ExchangeInputNode;
class ViewNode;

// The job cannot go on; the message says why and in which step.
class JobFailed : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs one plan on threads that the host lends; it has none of its own.
//
// Thread-safe, though the calls for one task must not overlap. One lock covers scheduling and
// progress, and is taken a few times a bundle; tasks run outside it. The host and the memory must
// outlive the engine, and the engine every bundle made from its allocator. A stale task id throws
// std::invalid_argument.
class Engine {
 public:
  // A task, or else why there is none.
  struct Next {
    const Task* task = nullptr;
    // The job has finished or been stopped.
    bool over = false;
    // Otherwise ask again at this time, or when the host is woken.
    Instant deadline = Instant::max();
  };

  using Advice = streambox::Advice;

  // Throws std::invalid_argument for an invalid plan, and TransportError if it cannot listen.
  Engine(Plan plan, Host& host, MemoryTier& dram,
         const MemoryNodes& machine = MemoryNodes::uniform());

  const Plan& plan() const { return plan_; }
  SlabAllocator& allocator() { return allocator_; }
  // Null if the plan has no directory for it.
  SpillArea* spill_area() { return spill_.get(); }
  uint64_t spilled_bytes() const { return spill_ ? spill_->written_bytes() : 0; }
  std::string describe_hbm() const { return governor_.describe(); }

  // Runs native tasks on this thread, most urgent first, until the most urgent is one for the host
  // or there is none. Throws JobFailed, on every thread, once the job has failed.
  Next next();

  // next() in single steps: take the most urgent task of any kind, and do the engine's part of it.
  // That returns true if the host's part is left; otherwise the task is complete.
  Next claim();
  bool execute(const Task& task);

  // claim() for a host that has threads for native work, but no room for a task of its own.
  Next claim_native();

  // A task of a node that `task` has swamped, to run before `task` goes on; or null.
  const Task* next_downstream(TaskId task);
  Advice advise(TaskId task);

  const Task& task(TaskId id);

  // Sends a bundle to the readers of one of the task's ports. If they are native and no other
  // thread is free, their work is done here, while the bundle is in cache.
  Advice emit(TaskId task, uint32_t port, BundleRef bundle);

  // Gives an exchange input rows, in the epoch of its last watermark, or its next watermark.
  void feed(NodeId exchange_input, BundleRef bundle);
  void advance_exchange_input(NodeId exchange_input, Timestamp watermark);

  // Hands back records that need a window of a side input that cannot be read yet.
  void defer(TaskId task, BundleRef bundle, size_t side_input, Timestamp window_max_timestamp);

  // Hands back work of a splittable stage: to follow this task, or to run beside it.
  void resume_later(TaskId task, Residual residual);
  void share(TaskId task, Residual residual);

  std::shared_ptr<const PagedValues> side_input(TaskId task, size_t index, const Window& window);
  // Rises with each pane of a triggered side input's window, from 0 before the first.
  uint64_t side_input_version(TaskId task, size_t index, const Window& window);
  std::shared_ptr<const PagedValues> paged_group(TaskId task, size_t input);

  // The state that a stateful stage's task owns until it completes.
  StatefulShard& state(TaskId task);

  // Keeps values until the task completes, under the handle that this returns.
  uint32_t keep_open(TaskId task, std::shared_ptr<const PagedValues> values);
  std::shared_ptr<const PagedValues> open_values(TaskId task, uint32_t handle);

  // Asks for a kSnapshot task, with any of kFullSnapshot and kHalts.
  void request_snapshot(uint32_t flags);
  // Once, when the host has noted its own state. The job goes on, unless the task kHalts.
  std::shared_ptr<const PagedValues> read_snapshot(TaskId task);
  // Takes some of a node's frames, each behind its length, in the order of their snapshot.
  void restore(TaskId task, NodeId node, std::string_view frames);

  // Tasks that read will have kDrains from now on.
  void drain();

  // May be called from any thread.
  void complete(TaskId task, const Outcome& outcome);

  // Gives out no more tasks. Those that are running need not be completed.
  void stop();

  EngineStatus status();
  uint64_t late_rows(NodeId node) const;
  // Of its output.
  Timestamp watermark(NodeId node) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  static constexpr size_t kUnstableBudgetDivisor = 8;
  static constexpr size_t kWithheldBudgetDivisor = 8;

  OperatorNode& operator_at(NodeId id) const { return static_cast<OperatorNode&>(*nodes_[id]); }
  ViewNode& view_of(const Task& task, size_t side_input) const;
  Task& running(TaskId id);
  ExchangeInputNode& exchange_input_at(NodeId id) const;
  Residual checked(const Task& task, Residual residual) const;

  Next claim(bool host_has_room);
  const Task* claim_most_urgent(Instant now, bool host_has_room);
  const Task* claim_in_turn(Instant now, bool host_has_room);
  bool must_wait_for_older_epochs(Timestamp epoch) const;
  Task& start_task(NodeId node, bool nested);
  const Task* count_in(const Task& claimed);
  const Task* claim_from(NodeId node, bool nested);
  const Task* claim_read(Instant now, bool host_has_room);
  const Task* claim_spill(bool nested);
  // On this thread, as a task of its own is in progress.
  void spill_while_short(Lock& lock);
  bool must_wait_for_spills() const;
  Advice advice_for(const Task& task, bool threads_are_idle) const;
  const Task* claim_unattended_ingest(const Task& producer, uint32_t port);

  const Task* claim_restore();
  const Task* claim_snapshot();
  const Task* claim_help_with_freezing();
  std::shared_ptr<const PagedValues> snapshot_state(uint32_t flags);
  void do_with_idle_threads(std::vector<std::function<void()>> work);
  void restore_state(NodeId node, ByteReader frame);
  void retire_barrier_task(const Task& task, const Outcome& outcome);
  void request_checkpoint_if_needed(bool is_idle);
  void time_barrier();
  void mark_if_draining(Task& task) const;
  void wake_splits_to_drain();

  // Runs a native step of a task, and fails the job if it throws.
  void run_step(const Task& task, const std::function<void(const BundleSliceSink&)>& step);
  void deposit(Lock& lock, const Task& task, uint32_t port, const BundleSlice& bundle_slice);
  void deliver(const Task& producer, NodeId consumer, Delivery delivery);
  void deliver_withheld(const Task& producer);

  Timestamp processing_time();
  void advance_watermarks();
  void discard_unneeded_side_inputs();
  bool is_finished() const;
  bool awaits_outside() const;
  void wake_if_any_idle();
  [[noreturn]] void fail(const std::string& message);
  std::string describe_stall() const;

  const Plan plan_;
  Host& host_;
  const MemoryNodes& machine_;
  JobLog log_;
  SlabAllocator allocator_;
  const std::unique_ptr<SpillArea> spill_;
  const Topology topology_;

  mutable std::mutex mutex_;
  WatermarkGraph watermarks_;
  const Nodes nodes_;
  MemoryGovernor governor_;
  Barrier barrier_;
  std::vector<uint32_t> stage_tasks_;
  const Scheduler scheduler_;
  StatusBoard board_;
  AckTracker acks_;
  WithheldOutputs withheld_;
  RestoreContext restore_context_;
  std::atomic<StateHandleId> last_state_handle_ = 0;
  // Of the latest snapshot.
  std::weak_ptr<Chores> freezing_;
  std::unordered_map<TaskId, Task> running_;
  TaskId last_task_id_ = 0;
  uint32_t busy_threads_ = 0;
  uint32_t running_spills_ = 0;
  bool has_spilled_ = false;
  // With a scripted source, processing time moves only as that says.
  std::optional<Timestamp> test_stream_time_;
  Timestamp wall_time_ = kMinTimestamp;
  Timestamp next_alarm_ = kMaxTimestamp;
  bool over_ = false;
  std::optional<std::string> failure_;
};

}  // namespace streambox
