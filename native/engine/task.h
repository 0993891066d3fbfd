#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/host.h"
#include "progress/watermark_graph.h"
#include "record/bundle_slice.h"
#include "window/panes.h"

namespace streambox {

class StatefulShard;

// Never reused within a job, so a stale one is always recognised.
using TaskId = uint64_t;

enum class TaskKind {
  // For the host:
  kSplitSource = 0,
  kReadSplit = 1,
  kProcess = 2,
  // Like kProcess, with what an earlier task of a splittable stage left over.
  kResume = 3,
  // A grouping's questions. What the host emits is the answer.
  kMergeWindows = 4,
  kMergeAccumulators = 5,
  // These two are of no node. Nothing else runs until the first has completed.
  kRestore = 6,
  kSnapshot = 7,
  // For the engine:
  kIngest,
  kClose,
  kSpill,
  kReceive,
  kRunRows,
  // Of no node either. It runs beside a kSnapshot.
  kHelpFreeze,
};

// Bits, as the host gets them.
enum TaskFlags : uint32_t {
  kNoFlags = 0,
  // A source must end now, and a splittable stage must truncate the task's restrictions. On a
  // snapshot: the job was draining.
  kDrains = 1,
  // A snapshot is waiting for this bounded split to end, or to be caught up with no open reader.
  kSeeksRest = 2,
  // The snapshot reuses no state handle.
  kFullSnapshot = 4,
  // The job stays frozen until the snapshot's task has completed.
  kHalts = 8,
  // The job had finished.
  kEndsJob = 16,
};

// What is left of some of a splittable stage's elements.
struct Residual {
  BundleRef rows;
  // It holds the stage's watermark here.
  Timestamp watermark;
  Instant::duration delay;
  bool is_truncated = false;
};

// What a task has to report as it completes.
struct Outcome {
  // From kSplitSource.
  uint32_t split_count = 0;
  // From kReadSplit: the split's watermark, which is kMaxTimestamp once it is exhausted, and
  // whether it ran out of records for now.
  Timestamp watermark = kMinTimestamp;
  bool caught_up = false;
  // From a scripted source: how far to move processing time.
  Timestamp clock_advance = 0;
  // From kSnapshot: it is now the job's newest checkpoint.
  bool stored = false;
  // Beside caught_up: it did find some records first, so more are likely soon.
  bool found_records = false;
  // From a task that was advised to hand back: how many of the last rows of its inputs it has not
  // begun. If it has no inputs, how many of its last work items.
  uint32_t unprocessed = 0;
};

// A unit of work. The engine owns it, and it stays valid until it is completed.
struct Task {
  TaskId id = 0;
  NodeId node = 0;
  TaskKind kind = TaskKind::kProcess;
  uint32_t flags = 0;
  // Its restrictions have been truncated, by it or before, so it has only to finish them.
  bool is_truncated = false;
  // Holds the watermark until the task completes. Outputs inherit it.
  Timestamp epoch = kMinTimestamp;
  Instant started;
  // Whether it runs inside another task, on that one's thread.
  bool nested = false;
  // A node's tasks in one lane run one after another, so their outputs have an order to keep.
  uint64_t lane = 0;

  // Of the thread that claimed it.
  size_t memory_node = 0;
  // How far reading has come. Output is waiting for the windows that this closes.
  Timestamp target_watermark = kMinTimestamp;
  Urgency urgency = Urgency::kHigh;
  bool is_dram_heavy = false;

  // Which split of a source, or which shard of a node that has keys.
  uint32_t split = 0;
  std::vector<BundleSlice> inputs;
  // For each of a stage's side inputs: windows that this watermark closes can be read.
  std::vector<Timestamp> side_input_watermarks;
  // And how many panes it has had, if it is triggered.
  std::vector<uint64_t> side_input_updates;

  // Of a stateful stage: the time as its user code sees it, and a row for each key and window.
  Clocks clocks{kMinTimestamp, kMinTimestamp};
  std::vector<BundleSlice> work_items;
  StatefulShard* state = nullptr;

  // Native steps, run outside the engine's lock: before the host gets the task, and as it ends.
  std::function<void(Task&, const BundleSliceSink&)> prepare;
  Work work;
  // Instead of those, for a native task that emits and reports as a host would.
  std::function<Outcome(const PortSink&)> run;

  // The outcome's, for `work` to see.
  uint32_t unprocessed = 0;
  // Until the host starts to read it.
  std::shared_ptr<const PagedValues> snapshot;
  std::vector<BundleSlice> answers;
  // What a splittable stage has handed back, to be resumed once the task has completed.
  std::vector<Residual> residuals;
  // What the host is reading page by page. A handle is an index here.
  std::vector<std::shared_ptr<const PagedValues>> open_values;

  bool is_native() const { return kind >= TaskKind::kIngest; }
  bool is_of_no_node() const {
    return kind == TaskKind::kRestore || kind == TaskKind::kSnapshot ||
           kind == TaskKind::kHelpFreeze;
  }
  bool is_question() const {
    return kind == TaskKind::kMergeWindows || kind == TaskKind::kMergeAccumulators;
  }
};

using RunningTasks = std::unordered_map<TaskId, Task>;

}  // namespace streambox
