#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "engine/host.h"
#include "memory/placement.h"
#include "progress/watermark_graph.h"
#include "record/bundle_slice.h"

namespace streambox {

class ResidentKeyFilter;
class StatefulShard;

// Task ids count up from 1 and are never reused within a job, so a stale one is always recognised.
using TaskId = uint64_t;

// The numbers of the kinds that the host runs are part of the JNI and worker protocols.
enum class TaskKind {
  // Tasks that the host runs, because they need user code or the host's storage:

  // Divides a source into splits.
  kSplitSource = 0,
  kReadSplit = 1,
  // Runs a stage over some of its input.
  kProcess = 2,
  // Runs a splittable stage over a residual that an earlier task left.
  kResume = 3,
  // A grouping's merge requests. The rows that the host emits are the merge results.
  kMergeWindows = 4,
  kMergeAccumulators = 5,
  // Loads a snapshot. No other task runs until this one has completed.
  kRestore = 6,
  kSnapshot = 7,

  // Native tasks, which the engine runs itself:

  // Adds input to a grouping or a native keyed node.
  kIngest,
  // Computes the results of windows that have closed.
  kClose,
  kSpill,
  kReadNativeSplit,
  // Runs a row plan.
  kRunRows,
  // Captures part of the state for a kSnapshot task, on a thread that would otherwise be idle.
  kHelpSnapshot,
};

// The bits of Task::flags. Their values are part of the JNI and worker protocols.
enum TaskFlags : uint32_t {
  kNoFlags = 0,
  // A source must end now, and a splittable stage must truncate the task's restrictions. On a
  // snapshot task it means that the job was draining.
  kDrains = 1,
  // A snapshot is waiting for this bounded split to end, or to catch up and close its reader.
  kSnapshotIsWaiting = 2,
  // The snapshot must not refer to state handles of the previous checkpoint.
  kFullSnapshot = 4,
  // The job stays paused until the snapshot task has completed.
  kKeepsPaused = 8,
  // The job had finished when the snapshot was taken.
  kEndsJob = 16,
  // The task has no inputs, and takes its elements straight from its producer's task.
  kFused = 32,
  // The task's output may be judged late by a later watermark than its epoch. That happens after a
  // restore, until the sources have caught up with the watermarks in the snapshot.
  kBehindWatermark = 64,
};

// The unfinished part of some of a splittable stage's elements.
struct Residual {
  BundleRef rows;
  // The residual holds the stage's output watermark at this time.
  Timestamp watermark;
  // How long to wait before resuming it.
  Instant::duration delay;
  // Whether a drain has already truncated its restrictions.
  bool is_truncated = false;
};

// What a task reports as it completes.
struct Outcome {
  // From kSplitSource.
  uint32_t split_count = 0;
  // From kReadSplit: the split's watermark, which is kMaxTimestamp once the split is exhausted, and
  // whether the split has run out of records for now.
  Timestamp watermark = kMinTimestamp;
  bool caught_up = false;
  // From a TestStream: how far to advance processing time, in milliseconds.
  Timestamp clock_advance = 0;
  // From kSnapshot: whether the snapshot is now the job's newest checkpoint.
  bool stored = false;
  // With `caught_up`: the read found some records before it ran out, so more are likely soon.
  bool found_records = false;
  // From a task that was advised to hand back: how many rows at the end of its inputs it has not
  // begun. For a task without inputs, it counts work items instead.
  uint32_t unprocessed = 0;
  // From a fused task: how many elements it was given.
  uint64_t fused_elements = 0;
  // From kSplitSource: about how large a bounded source is, or 0 if that is not known.
  uint64_t source_bytes = 0;
};

// How much of a side input a task can read.
struct SideInputStatus {
  // Windows that this watermark closes can be read.
  Timestamp watermark;
  // How many panes a triggered side input has had.
  uint64_t updates;
};

// What the scheduler knows as it starts a task. A node builds the task from this.
struct TaskContext {
  TaskId id = 0;
  NodeId node = 0;
  Instant started;
  Timestamp processing_time = kMinTimestamp;
  bool nested = false;
  // The NUMA node of the thread that is claiming the task.
  size_t memory_node = 0;
  // The least watermark of the sources upstream. Output waits for the windows that this closes.
  Timestamp frontier = kMinTimestamp;
};

// Where the native part of a task sends its output.
struct TaskOutput {
  // Queues results for the consumers of the node's first output, which is port 0.
  BundleSliceSink results;
  // Emits as a host does, so the thread may also run the consumers' native work.
  PortSink emit;
  // Returns a filter that a row's key must pass for the port's consumer to have any use for the
  // row, or null if there is none.
  std::function<std::shared_ptr<const ResidentKeyFilter>(uint32_t port)> key_filter;
};

// A unit of work. Each kind has a subclass, which is defined beside the node that creates it.
//
// A task goes through up to four phases: run(), the host's part, finish() and retire(). The engine
// owns the task, which stays valid until it is completed. One thread at a time may use it, but the
// data members and split() may be read by any thread that holds the engine's lock.
class Task {
 public:
  // What a task of a splittable stage knows about its restrictions.
  struct Restrictions {
    // Whether this task or an earlier one has truncated them, so that they only have to finish.
    bool is_truncated = false;
    // What the host has handed back, to be resumed once the task has completed.
    std::vector<Residual> residuals;
  };

  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  bool is_native() const { return kind >= TaskKind::kIngest; }
  // Whether the task belongs to the job as a whole. Its `node` is then meaningless.
  bool is_job_wide() const {
    return kind == TaskKind::kRestore || kind == TaskKind::kSnapshot ||
           kind == TaskKind::kHelpSnapshot;
  }

  // What the host is given, besides the data members.

  // The split of a source, or the shard of a keyed node.
  virtual uint32_t split() const { return 0; }
  virtual std::span<const BundleSlice> inputs() const { return {}; }
  virtual std::span<const SideInputStatus> side_inputs() const { return {}; }
  // For a stateful stage: a row that describes each work item.
  virtual std::span<const BundleSlice> work_items() const { return {}; }
  // For a keyed node: the input watermark as user code sees it.
  virtual Timestamp watermark() const { return kMinTimestamp; }

  // For a fused task: the node whose task gives it its elements.
  virtual std::optional<NodeId> fused_producer() const { return std::nullopt; }
  // A join's task may be suspended, and a later task then goes on with its rows. This is the task
  // that began them.
  virtual TaskId first_task() const { return id; }
  // Whether the task has run, and has left rows for a later task to go on with.
  virtual bool is_suspended() const { return false; }
  // Throws std::out_of_range if the task has no such input.
  const BundleSlice& input(size_t index) const {
    if (index >= inputs().size()) throw std::out_of_range("the task has no such input");
    return inputs()[index];
  }

  // What the host's calls can reach. Each is null for the kinds of task that lack it.

  virtual StatefulShard* state() const { return nullptr; }
  virtual Restrictions* restrictions() { return nullptr; }
  virtual std::vector<BundleSlice>* merge_results() { return nullptr; }

  const TaskId id;
  const NodeId node;
  const TaskKind kind;
  // The task holds its node's watermark here until it completes. Its outputs inherit the epoch.
  const Timestamp epoch;
  const Instant started;
  const Timestamp processing_time;
  // Whether the task runs inside another task, on that task's thread.
  const bool nested;
  uint32_t flags = kNoFlags;
  // A node's tasks that share an ordering key run one after another, and an ordered stage
  // downstream keeps their outputs in that order.
  uint64_t ordering_key;
  // Decides whether the task's allocations go to high-bandwidth memory.
  Urgency urgency = Urgency::kHigh;

 protected:
  Task(TaskKind task_kind, const TaskContext& context, Timestamp task_epoch = kMinTimestamp)
      : id(context.id),
        node(context.node),
        kind(task_kind),
        epoch(task_epoch),
        started(context.started),
        processing_time(context.processing_time),
        nested(context.nested),
        ordering_key(context.id) {}

 private:
  friend class Engine;

  // Does the engine's part of the task, outside the lock. Returns the outcome if that completes the
  // task, or nothing if the host has a part to do.
  virtual std::optional<Outcome> run(const TaskOutput& /*output*/) { return std::nullopt; }

  // Applies what the host has done, outside the lock. It is called only if needs_finish().
  virtual bool needs_finish() const { return false; }
  virtual void finish(const Outcome& /*outcome*/, const TaskOutput& /*output*/) {}

  // Updates the task's node, under the lock. All of the task's outputs have been queued by then.
  virtual void retire(const Outcome& outcome, Instant now) = 0;

  bool has_run_ = false;
};

}  // namespace streambox
