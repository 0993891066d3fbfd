// The part of Engine that freezes a job, and restores one.

#include <algorithm>

#include "engine/engine.h"
#include "snapshot/frames.h"

namespace streambox {
namespace {

Timestamp read_time(ByteReader& frame) {
  return std::clamp(frame.number<Timestamp>(), kMinTimestamp, kMaxTimestamp);
}

}  // namespace

void Engine::request_snapshot(uint32_t flags) {
  const Lock lock(mutex_);
  // A plan with no nodes is over from the start.
  if (over_) return;
  barrier_.request(flags & (kFullSnapshot | kHalts));
  wake_if_any_idle();
}

// A cluster's barriers are Flink's, and each of a script's events must take its whole effect.
void Engine::time_barrier() {
  if (barrier_.is_gathering() && !plan_.aligns_snapshots && !plan_.is_fragment &&
      !test_stream_time_) {
    barrier_.note_time(host_.now());
  }
}

void Engine::drain() {
  const Lock lock(mutex_);
  barrier_.is_draining = true;
  wake_splits_to_drain();
  wake_if_any_idle();
}

// Not while another thread freezes or restores them, outside the lock.
void Engine::wake_splits_to_drain() {
  if (!barrier_.is_draining || !barrier_.admits_tasks()) return;
  for (NodeId id = 0; id < nodes_.size(); ++id) nodes_[id]->note_drain(watermarks_.frontier(id));
  for (const NodeId id : scheduler_.readers()) nodes_[id]->splits()->wake_untruncated(host_.now());
}

// Neither of these takes a thread from the job for long, so they do not count as busy.
const Task* Engine::claim_restore() {
  barrier_.phase = Barrier::Phase::kRestoring;
  Task& task = start_task(0, true);
  task.kind = TaskKind::kRestore;
  return &task;
}

const Task* Engine::claim_snapshot() {
  Task& task = start_task(0, true);
  task.kind = TaskKind::kSnapshot;
  task.flags = barrier_.snapshot_state() | (is_finished() ? kEndsJob : kNoFlags);
  if (barrier_.is_draining) task.flags |= kDrains;
  task.prepare = [this](Task& self, const BundleSliceSink&) {
    self.snapshot = snapshot_state(self.flags);
  };
  return &task;
}

const Task* Engine::claim_help_with_freezing() {
  std::shared_ptr<Chores> chores = freezing_.lock();
  if (!chores || !chores->any_untaken()) return nullptr;
  Task& task = start_task(0, false);
  task.kind = TaskKind::kHelpFreeze;
  task.work = [chores = std::move(chores)](const BundleSliceSink&) { chores->help(); };
  wake_if_any_idle();
  return &task;
}

void Engine::do_with_idle_threads(std::vector<std::function<void()>> work) {
  if (work.empty()) return;
  const auto chores = std::make_shared<Chores>(std::move(work));
  {
    const Lock lock(mutex_);
    freezing_ = chores;
    wake_if_any_idle();
  }
  chores->finish();
}

// Without the lock: no other task runs but those that help, and nothing advances.
std::shared_ptr<const PagedValues> Engine::snapshot_state(uint32_t flags) {
  const auto snapshot = std::make_shared<Snapshot>(
      last_state_handle_, barrier_.was_stored && (flags & kFullSnapshot) == 0, plan_.key_groups);
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    snapshot->begin_node(id);
    std::string frame = begin_frame(FrameKind::kWatermarks);
    put_number(frame, plan_.nodes[id].is_source() ? kMinTimestamp : watermarks_.upstream(id));
    put_number(frame, watermarks_.output(id));
    // To forget that a source has ended would be to read it again.
    if (plan_.nodes[id].is_source() && watermarks_.output(id) == kMaxTimestamp) {
      snapshot->add(one_frame([frame] { return frame; }));
    } else {
      snapshot->add_progress(frame);
    }
    if (plan_.nodes[id].has_test_stream()) {
      snapshot->add_progress(
          begin_frame(FrameKind::kTestStreamTime).append(bytes_of(*test_stream_time_)));
    }
    nodes_[id]->snapshot_state(*snapshot);
  }
  do_with_idle_threads(snapshot->take_chores());
  return snapshot;
}

std::shared_ptr<const PagedValues> Engine::read_snapshot(TaskId task_id) {
  const Lock lock(mutex_);
  Task& task = running(task_id);
  if (!task.snapshot) throw std::invalid_argument("that task has no snapshot to read");
  if ((task.flags & kHalts) == 0) {
    barrier_.phase = Barrier::Phase::kWriting;
    advance_watermarks();
    wake_if_any_idle();
  }
  return std::exchange(task.snapshot, nullptr);
}

void Engine::restore(TaskId task_id, NodeId node, std::string_view frames) {
  const Task& restoring = task(task_id);
  if (restoring.kind != TaskKind::kRestore || node >= nodes_.size()) {
    throw std::invalid_argument("only a restoring task can restore, and only a node of the plan");
  }
  for (ByteReader in(frames); !in.at_end();) {
    try {
      restore_state(node, ByteReader(in.sized()));
    } catch (const std::exception& error) {
      const Lock lock(mutex_);
      fail("step '" + plan_.nodes[node].name + "' could not be restored: " + error.what());
    }
    Lock lock(mutex_);
    spill_while_short(lock);
  }
}

// Without the lock, as snapshot_state() is.
void Engine::restore_state(NodeId node, ByteReader frame) {
  const auto kind = frame.number<FrameKind>();
  if (kind == FrameKind::kChunk) {
    restore_context_.add_chunk(frame);
  } else if (kind == FrameKind::kTestStreamTime) {
    const Lock lock(mutex_);
    if (test_stream_time_) test_stream_time_ = read_time(frame);
  } else if (kind == FrameKind::kWatermarks) {
    // A fragment's sources have other splits after each rescaling, and its exchange inputs are told
    // again.
    if (plan_.is_fragment && plan_.nodes[node].is<SourceSpec>()) return;
    const Timestamp input = read_time(frame);
    watermarks_.restore(node, input, read_time(frame));
    if (plan_.nodes[node].is_source() && watermarks_.output(node) == kMaxTimestamp) {
      nodes_[node]->splits()->end();
    }
  } else if (kind == FrameKind::kQueuedRows && !plan_.nodes[node].is_source()) {
    const Timestamp epoch = read_time(frame);
    Delivery delivery{restore_context_.read_bundle_slice(frame), Delivery::kRestoredLane};
    if (operator_at(node).needs_addressing()) operator_at(node).address(delivery);
    operator_at(node).deposit(epoch, std::move(delivery));
  } else {
    nodes_[node]->restore_state(kind, frame, restore_context_);
  }
}

void Engine::retire_barrier_task(const Task& task, const Outcome& outcome) {
  if (task.kind == TaskKind::kHelpFreeze) return;
  barrier_.phase = Barrier::Phase::kRunning;
  if (task.kind == TaskKind::kRestore) return;
  barrier_.was_stored = outcome.stored;
  if (!outcome.stored) return;
  barrier_.has_stored_end = (task.flags & kEndsJob) != 0;
  for (const auto& node : nodes_) node->note_checkpoint();
}

// Rows that wait to be stable must not wait for the host's next interval if there are many, or
// if nothing else is left to do. Nor must a sender that has finished.
void Engine::request_checkpoint_if_needed(bool is_idle) {
  if (!plan_.takes_checkpoints || barrier_.phase != Barrier::Phase::kRunning) return;
  for (const NodeId id : scheduler_.readers()) {
    if (nodes_[id]->splits()->take_finished_sender()) barrier_.request(0);
  }
  size_t unstable_bytes = 0;
  for (const NodeId id : scheduler_.stable_stages()) unstable_bytes += nodes_[id]->unstable_bytes();
  if (unstable_bytes > (is_idle ? 0 : plan_.memory_budget_bytes / kUnstableBudgetDivisor)) {
    barrier_.request(0);
  }
}

}  // namespace streambox
