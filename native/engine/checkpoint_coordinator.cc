#include "engine/checkpoint_coordinator.h"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "engine/native_source_node.h"
#include "engine/stage_node.h"
#include "memory/memory_policy.h"

// A requested snapshot first aligns the job's barrier: reading pauses, and the work that can still
// be done is done. If that takes too long the barrier becomes unaligned: the nodes are paused, and
// the snapshot stores their queues. The state is then captured, and the host writes it while the
// job goes on.

namespace streambox {
namespace {

Timestamp read_time(ByteReader& frame) {
  return std::clamp(frame.number<Timestamp>(), kMinTimestamp, kMaxTimestamp);
}

// Whether a flood is over now that `completed` is. A suspended task and those that go on with its
// rows are one flood. So are all the ranges of the splits that a scan has begun, since a snapshot
// has each split as either unread or done.
bool ends_flood(const Task& completed, const Barrier::Flood& flood, const JobState& job)
    REQUIRES(job.mutex) {
  if (!job.plan.nodes[flood.node].is_scan()) {
    return !completed.is_suspended() && completed.first_task() == flood.task;
  }
  const auto feeds_scan = [&](const auto& entry) {
    return job.topology.depends_on(flood.node, entry.second->node);
  };
  return job.nodes[flood.node].stage->earliest_hold().time == kMaxTimestamp &&
         std::ranges::none_of(job.running.all(), feeds_scan);
}

}  // namespace

// The host loads a snapshot within this task.
class CheckpointCoordinator::RestoreTask final : public Task {
 public:
  RestoreTask(const TaskContext& context, CheckpointCoordinator& owner)
      : Task(TaskKind::kRestore, context), owner_(owner) {}

 private:
  void retire(const Outcome& /*outcome*/, Instant /*now*/) override { owner_.resume(); }

  CheckpointCoordinator& owner_;
};

// Captures the nodes' state, which the host then stores.
class CheckpointCoordinator::SnapshotTask final : public Task {
 public:
  SnapshotTask(const TaskContext& context, CheckpointCoordinator& owner, uint32_t task_flags)
      : Task(TaskKind::kSnapshot, context), owner_(owner) {
    flags = task_flags;
  }

 private:
  std::optional<Outcome> run(const TaskOutput& /*output*/) override {
    owner_.capture(flags);
    // Having no outcome yet leaves the rest of the task to the host.
    return std::nullopt;
  }

  void retire(const Outcome& outcome, Instant /*now*/) override {
    owner_.job_.mutex.assume_held();
    unread_ = std::exchange(owner_.captured_, nullptr);
    owner_.end_snapshot(flags, outcome.stored);
  }

  CheckpointCoordinator& owner_;
  // A snapshot that the host never read is freed with the task, which is outside the lock.
  std::shared_ptr<const PagedValues> unread_;
};

// Captures shards of keyed nodes on an idle thread, beside a SnapshotTask.
class CheckpointCoordinator::HelpSnapshotTask final : public Task {
 public:
  HelpSnapshotTask(const TaskContext& context, std::shared_ptr<SharedWork> work)
      : Task(TaskKind::kHelpSnapshot, context), work_(std::move(work)) {}

 private:
  std::optional<Outcome> run(const TaskOutput& /*output*/) override {
    work_->help();
    return Outcome{};
  }

  void retire(const Outcome& /*outcome*/, Instant /*now*/) override {}

  const std::shared_ptr<SharedWork> work_;
};

CheckpointCoordinator::CheckpointCoordinator(JobState& job,
                                             std::function<void()> spill_while_memory_is_short)
    : job_(job),
      spill_while_memory_is_short_(std::move(spill_while_memory_is_short)),
      native_sources_(nodes_with(job.nodes, &NodeRoles::native_source)),
      restore_context_(job.allocator, job.spill.get()) {
  for (NodeId id = 0; id < job.plan.nodes.size(); ++id) {
    if (job.nodes[id].stage != nullptr &&
        std::get<StageSpec>(job.plan.nodes[id].kind).needs_stable_input) {
      stages_needing_stable_input_.push_back(id);
    }
  }
}

void CheckpointCoordinator::request_snapshot(uint32_t flags) {
  const MutexLock lock(job_.mutex);
  // A plan with no nodes is over from the start.
  if (job_.is_over) return;
  job_.barrier.request(flags & (kFullSnapshot | kKeepsPaused));
  job_.wake_if_any_idle();
}

// Rows that need stable input must not wait for the host's next periodic checkpoint if there are
// many, or if nothing else is left to do. A checkpoint is also requested when a native source's
// split has ended, since the system that sent its records may be waiting for one.
void CheckpointCoordinator::request_if_awaited(bool is_idle) {
  job_.mutex.assume_held();
  if (!job_.plan.takes_checkpoints || job_.barrier.phase != Barrier::Phase::kRunning) return;
  for (const NodeId id : native_sources_) {
    if (job_.nodes[id].native_source->take_ended_split()) job_.barrier.request(kNoFlags);
  }
  size_t unstable_bytes = 0;
  for (const NodeId id : stages_needing_stable_input_) {
    unstable_bytes += job_.nodes[id].stage->unstable_bytes();
  }
  const size_t limit = MemoryPolicy(job_.plan.memory_budget_bytes).unstable_input_bytes();
  if (unstable_bytes > (is_idle ? 0 : limit)) job_.barrier.request(kNoFlags);
}

// Makes the barrier unaligned once alignment has taken too long. That is never done in a fragment,
// whose barriers Flink aligns, or with a TestStream, each of whose events must take its whole
// effect.
void CheckpointCoordinator::unalign_if_overdue() {
  job_.mutex.assume_held();
  if (!job_.barrier.is_aligning() || job_.plan.aligns_snapshots || job_.plan.is_fragment ||
      job_.clock.follows_test_stream()) {
    return;
  }
  job_.barrier.note_time(job_.host.now());
  job_.progress.set_paused(job_.barrier.is_unaligned());
}

// An unaligned barrier lifts back pressure, so it is aligned again if the host's tasks, joins and
// scans meanwhile emit more than the memory budget.
void CheckpointCoordinator::note_output(const Task& task, size_t bytes) {
  job_.mutex.assume_held();
  job_.barrier.note_output({task.node, task.first_task()}, bytes, job_.allocator.budget_bytes());
  job_.progress.set_paused(job_.barrier.is_unaligned());
}

void CheckpointCoordinator::note_completed(Task& task) {
  job_.mutex.assume_held();
  if (const auto& flood = job_.barrier.flood(); flood && ends_flood(task, *flood, job_)) {
    job_.barrier.end_flood();
  }
  if (!job_.barrier.is_draining) return;
  // A read that was running when the drain began was not woken with the other splits. If the drain
  // began during a snapshot or restore task, no split was woken.
  const Task::Restrictions* restrictions = task.restrictions();
  const bool has_drained =
      (task.flags & kDrains) != 0 || (restrictions != nullptr && restrictions->is_truncated);
  if (task.is_job_wide() || (!has_drained && job_.nodes[task.node].split_reader != nullptr)) {
    wake_splits_to_drain();
  }
}

void CheckpointCoordinator::drain() {
  const MutexLock lock(job_.mutex);
  job_.barrier.is_draining = true;
  wake_splits_to_drain();
  job_.wake_if_any_idle();
}

// Tells the nodes that the job is draining, and makes their waiting splits ready now, so that a
// task ends each split or truncates its restrictions.
void CheckpointCoordinator::wake_splits_to_drain() {
  // While the barrier admits no tasks, another thread may be capturing or restoring the nodes,
  // outside the lock.
  if (!job_.barrier.admits_tasks()) return;
  for (NodeId id = 0; id < job_.nodes.size(); ++id) {
    const NodeRoles& roles = job_.nodes[id];
    if (roles.drainable != nullptr) {
      roles.drainable->note_drain(job_.progress.watermarks().frontier(id));
    }
    if (roles.split_reader != nullptr) {
      roles.split_reader->splits().wake_untruncated(job_.host.now());
    }
  }
}

TaskContext CheckpointCoordinator::new_context(bool nested) {
  return {.id = job_.running.new_id(),
          .started = job_.host.now(),
          .processing_time = job_.processing_time(),
          .nested = nested};
}

// Restore and snapshot tasks do not occupy a thread for long. They are marked as nested, like tasks
// that run inside another task, so that their thread does not count as busy.
const Task* CheckpointCoordinator::claim_while_paused(bool host_can_take_task) {
  job_.mutex.assume_held();
  if (job_.barrier.phase == Barrier::Phase::kUnrestored && host_can_take_task) {
    job_.barrier.phase = Barrier::Phase::kRestoring;
    return &job_.running.add(std::make_unique<RestoreTask>(new_context(/*nested=*/true), *this));
  }
  std::shared_ptr<SharedWork> work = capture_work_.lock();
  if (!work || !work->any_untaken()) return nullptr;
  const Task& task = job_.running.add(
      std::make_unique<HelpSnapshotTask>(new_context(/*nested=*/false), std::move(work)));
  job_.wake_if_any_idle();
  return &task;
}

const Task* CheckpointCoordinator::claim_snapshot() {
  job_.mutex.assume_held();
  const TaskContext context = new_context(/*nested=*/true);
  uint32_t flags = job_.barrier.begin_capture();
  job_.progress.set_paused(false);
  if (job_.is_finished()) flags |= kEndsJob;
  if (job_.barrier.is_draining) flags |= kDrains;
  return &job_.running.add(std::make_unique<SnapshotTask>(context, *this, flags));
}

void CheckpointCoordinator::capture(uint32_t flags) {
  std::shared_ptr<Snapshot> snapshot;
  {
    const MutexLock lock(job_.mutex);
    // The last snapshot's state handles can be reused only if it is now the newest checkpoint.
    const bool is_incremental = job_.barrier.was_stored && (flags & kFullSnapshot) == 0;
    snapshot = std::make_shared<Snapshot>(last_state_handle_, is_incremental, job_.plan.key_groups);
  }
  for (NodeId id = 0; id < job_.plan.nodes.size(); ++id) capture_node(*snapshot, id);
  const auto work = std::make_shared<SharedWork>(snapshot->take_deferred_work());
  if (work->any_untaken()) {
    const MutexLock lock(job_.mutex);
    capture_work_ = work;
    job_.wake_if_any_idle();
  }
  work->finish();
  const MutexLock lock(job_.mutex);
  captured_ = std::move(snapshot);
}

// Adds a node's watermarks and state to the snapshot. No lock is needed, because during a capture
// no node's task runs and no watermark advances.
void CheckpointCoordinator::capture_node(Snapshot& snapshot,
                                         NodeId id) const NO_THREAD_SAFETY_ANALYSIS {
  const NodeSpec& spec = job_.plan.nodes[id];
  const WatermarkGraph& watermarks = job_.progress.watermarks();
  snapshot.begin_node(id);
  std::string frame = begin_frame(FrameKind::kWatermarks);
  put_number(frame, spec.is_source() ? kMinTimestamp : watermarks.input(id));
  put_number(frame, watermarks.output(id));
  // The host does not count a frame from add_progress() as state of the node. But a source's end is
  // state: a job that was restored without it would read the source again.
  if (spec.is_source() && watermarks.output(id) == kMaxTimestamp) {
    snapshot.add(one_frame([frame] { return frame; }));
  } else {
    snapshot.add_progress(frame);
  }
  if (spec.has_test_stream()) {
    const Timestamp time = job_.clock.time();
    snapshot.add_progress(begin_frame(FrameKind::kTestStreamTime).append(bytes_of(time)));
  }
  if (Checkpointed* node = job_.nodes[id].checkpointed) node->snapshot_state(snapshot);
}

std::shared_ptr<const PagedValues> CheckpointCoordinator::read_snapshot(TaskId task_id) {
  const MutexLock lock(job_.mutex);
  const Task& task = job_.running.at(task_id);
  if (task.kind != TaskKind::kSnapshot || !captured_) {
    throw std::invalid_argument("that task has no snapshot to read");
  }
  if ((task.flags & kKeepsPaused) == 0) {
    job_.barrier.phase = Barrier::Phase::kWriting;
    job_.advance_watermarks();
    job_.wake_if_any_idle();
  }
  return std::exchange(captured_, nullptr);
}

void CheckpointCoordinator::end_snapshot(uint32_t flags, bool is_stored) {
  job_.mutex.assume_held();
  resume();
  job_.barrier.was_stored = is_stored;
  if (!is_stored) return;
  job_.barrier.has_checkpointed_job_end = (flags & kEndsJob) != 0;
  for (const NodeRoles& roles : job_.nodes) {
    if (roles.checkpointed != nullptr) roles.checkpointed->note_checkpoint();
  }
}

void CheckpointCoordinator::resume() {
  job_.mutex.assume_held();
  job_.barrier.phase = Barrier::Phase::kRunning;
  job_.progress.note_all_changed();
}

void CheckpointCoordinator::restore(TaskId task_id, NodeId node, std::string_view frames) {
  {
    const MutexLock lock(job_.mutex);
    if (job_.running.at(task_id).kind != TaskKind::kRestore || node >= job_.plan.nodes.size()) {
      throw std::invalid_argument("only a restoring task can restore, and only a node of the plan");
    }
  }
  for (ByteReader in(frames); !in.at_end();) {
    try {
      restore_frame(node, ByteReader(in.sized()));
    } catch (const std::exception& error) {
      const MutexLock lock(job_.mutex);
      job_.fail("step '" + job_.plan.nodes[node].name + "' could not be restored: " + error.what());
    }
    spill_while_memory_is_short_();
  }
}

// The nodes need no lock, because no other thread runs a task during a restore.
void CheckpointCoordinator::restore_frame(NodeId id, ByteReader frame) NO_THREAD_SAFETY_ANALYSIS {
  const NodeSpec& spec = job_.plan.nodes[id];
  const NodeRoles& roles = job_.nodes[id];
  const auto kind = frame.number<FrameKind>();
  if (kind == FrameKind::kChunk) {
    restore_context_.add_chunk(frame);
  } else if (kind == FrameKind::kTestStreamTime) {
    const MutexLock lock(job_.mutex);
    job_.clock.restore_test_stream(read_time(frame));
  } else if (kind == FrameKind::kWatermarks) {
    // A fragment's sources have other splits after each rescaling, and its exchange inputs are sent
    // their watermarks again.
    if (job_.plan.is_fragment && spec.is<SourceSpec>()) return;
    const Timestamp input = read_time(frame);
    job_.progress.restore(id, input, read_time(frame));
    if (spec.is_source() && roles.split_reader != nullptr &&
        job_.progress.watermarks().output(id) == kMaxTimestamp) {
      roles.split_reader->splits().end();
    }
  } else if (kind == FrameKind::kQueuedRows && roles.consumer != nullptr) {
    const Timestamp epoch = read_time(frame);
    RoutedInput input{restore_context_.read_bundle_slice(frame), RoutedInput::kRestoredKey};
    if (roles.consumer->needs_partitioning()) roles.consumer->partition(input);
    roles.consumer->deposit(epoch, std::move(input));
  } else if (roles.checkpointed != nullptr) {
    roles.checkpointed->restore_state(kind, frame, restore_context_);
  } else {
    reject_frame_kind();
  }
}

}  // namespace streambox
