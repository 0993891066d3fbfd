#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/grouping_node.h"
#include "engine/host.h"
#include "engine/plan.h"
#include "engine/source_admission.h"
#include "engine/source_node.h"
#include "engine/stage_node.h"
#include "engine/topology.h"

namespace streambox {

// The job cannot go on; the message says why and in which step.
class JobFailed : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Runs one plan on threads that the host lends; it has none of its own.
//
// Thread-safe. One lock covers scheduling and progress, and is taken a few times a bundle; tasks
// run outside it. The host must outlive the engine, and the engine every bundle made from its
// allocator. A stale task id throws std::invalid_argument.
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

  // What a task should do after it has emitted.
  enum class Advice {
    kContinue = 0,
    // A stage downstream is falling behind: run what next_downstream() gives.
    kHelpDownstream = 1,
    // End the task when that is convenient: its source is under back pressure, or the job is over.
    kYield = 2,
  };

  // Throws std::invalid_argument for an invalid plan.
  Engine(Plan plan, Host& host, MemoryTier& memory);

  SlabAllocator& allocator() { return allocator_; }

  // Runs native tasks on this thread, most urgent first, until the most urgent is one for the host
  // or there is none. Throws JobFailed, on every thread, once the job has failed.
  Next next();

  // next() in single steps: take the most urgent task of any kind, and run a native one.
  Next claim();
  void execute(const Task& native_task);

  // A task for a stage that `task` has swamped, to run before `task` goes on; or null.
  const Task* next_downstream(TaskId task);

  // Sends a bundle to the readers of one of the task's ports. If they are native and no other
  // thread is free, their work is done here, while the bundle is in cache.
  Advice emit(TaskId task, uint32_t port, BundleRef bundle);

  // Hands back records that need a window of a side input that is still open.
  void defer(TaskId task, BundleRef bundle, size_t side_input, Timestamp window_max_timestamp);

  std::shared_ptr<const PagedValues> side_input(TaskId task, size_t index, const Window& window);
  std::shared_ptr<const PagedValues> paged_group(TaskId task, size_t input);

  // May be called from any thread.
  void complete(TaskId task, const Outcome& outcome);

  // Gives out no more tasks. Those that are running need not be completed.
  void stop();

  uint64_t late_rows(NodeId node) const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void add_node(NodeId id);
  OperatorNode& operator_at(NodeId id) const { return static_cast<OperatorNode&>(*nodes_[id]); }
  StageNode& stage_of(const Task& task) const;
  const Task& running(TaskId id) const;

  Task& start_task(NodeId node, bool nested);
  const Task* claim_operator_task();
  const Task* claim_source_task(Instant now);
  std::vector<Timestamp> source_limits() const;
  Instant next_poll(Instant now) const;

  void deposit(const Task& task, uint32_t port, const Parcel& parcel);
  const Task* claim_unattended_ingest(const Task& producer, uint32_t port);
  std::optional<NodeId> swamped_stage(NodeId producer) const;
  Advice advise(const Task& task) const;

  void advance_watermarks();
  void discard_unneeded_side_inputs();
  bool is_finished() const;
  void wake_if_any_idle();
  [[noreturn]] void fail(const std::string& message);
  std::string describe_stall() const;

  const Plan plan_;
  Host& host_;
  SlabAllocator allocator_;
  const Topology topology_;

  mutable std::mutex mutex_;
  WatermarkGraph watermarks_;
  const SourceAdmission admission_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::pair<NodeId, SourceNode*>> sources_;
  std::unordered_map<TaskId, Task> running_;
  TaskId last_task_id_ = 0;
  uint32_t busy_threads_ = 0;
  bool over_ = false;
  std::optional<std::string> failure_;
};

}  // namespace streambox
