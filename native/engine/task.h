#pragma once

#include <cstdint>
#include <vector>

#include "engine/host.h"
#include "operators/parcel.h"
#include "progress/watermark_graph.h"

namespace streambox {

// Never reused within a job, so a stale one is always recognised.
using TaskId = uint64_t;

enum class TaskKind {
  // For the host:
  kSplitSource = 0,
  kReadSplit = 1,
  kProcess = 2,
  // For the engine:
  kIngest,
  kClose,
};

// A unit of work. The engine owns it, and it stays valid and unchanged until it is completed.
struct Task {
  TaskId id = 0;
  NodeId node = 0;
  TaskKind kind = TaskKind::kProcess;
  // Holds the watermark until the task completes. Outputs inherit it.
  Timestamp epoch = kMinTimestamp;
  Instant started;
  // Whether it runs inside another task, on that one's thread.
  bool nested = false;

  uint32_t split = 0;
  std::vector<Parcel> inputs;
  // For each of a stage's side inputs: windows that this watermark closes can be read.
  std::vector<Timestamp> side_input_watermarks;
  Work work;

  bool is_native() const { return kind == TaskKind::kIngest || kind == TaskKind::kClose; }
};

// What a source's task has to report. Other tasks report nothing.
struct Outcome {
  // From kSplitSource.
  uint32_t split_count = 0;
  // From kReadSplit: the split's watermark, which is kMaxTimestamp once it is exhausted, and
  // whether it ran out of records for now.
  Timestamp watermark = kMinTimestamp;
  bool caught_up = false;
};

}  // namespace streambox
