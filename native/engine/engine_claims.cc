// The part of Engine that chooses tasks and starts them.

#include <algorithm>

#include "engine/engine.h"
#include "engine/grouping_node.h"
#include "engine/side_inputs.h"

namespace streambox {
namespace {

// The wall clock may be set, so a long wait for it is taken in steps.
constexpr Timestamp kLongestAlarmWaitMillis = 1000;

}  // namespace

Engine::Next Engine::claim() { return claim(true); }

Engine::Next Engine::claim_native() { return claim(false); }

Engine::Next Engine::claim(bool host_has_room) {
  const Lock lock(mutex_);
  if (failure_) throw JobFailed(*failure_);
  if (over_) return {.over = true};
  if (barrier_.phase == Barrier::Phase::kUnrestored && host_has_room) {
    return {.task = claim_restore()};
  }
  if (!barrier_.admits_tasks()) return {.task = claim_help_with_freezing()};
  request_checkpoint_if_needed(false);
  time_barrier();
  const Instant now = host_.now();
  const Timestamp time = processing_time();
  if (time > next_alarm_) advance_watermarks();
  governor_.sample_if_due(host_);
  for (const NodeId id : scheduler_.readers()) nodes_[id]->collect_news(now);
  if (const Task* spill = claim_spill(false)) {
    wake_if_any_idle();
    return {.task = spill};
  }
  if (const Task* task = plan_.scheduling == Plan::Scheduling::kNoPriority
                             ? claim_in_turn(now, host_has_room)
                             : claim_most_urgent(now, host_has_room)) {
    wake_if_any_idle();
    return {.task = task};
  }
  if (!host_has_room) return {.deadline = governor_.next_change()};
  Instant deadline = std::min(scheduler_.next_poll(now), governor_.next_change());
  if (next_alarm_ < kMaxTimestamp && !test_stream_time_) {
    const Timestamp wait = std::min(next_alarm_ + 1 - time, kLongestAlarmWaitMillis);
    deadline = std::min(deadline, now + std::chrono::milliseconds(wait));
  }
  request_checkpoint_if_needed(running_.empty() && deadline == Instant::max() &&
                               !scheduler_.awaits_senders());
  if (running_.empty() && scheduler_.is_at_barrier()) return {.task = claim_snapshot()};
  if (running_.empty() && deadline == Instant::max() && !awaits_outside()) {
    fail(describe_stall());
  }
  return {.deadline = deadline};
}

// Work in flight comes before reading more, since it is what output waits for and it frees memory.
const Task* Engine::claim_most_urgent(Instant now, bool host_has_room) {
  const std::optional<NodeId> node =
      host_has_room ? scheduler_.next_operator(now) : scheduler_.next_native_operator();
  if (!node) return claim_read(now, host_has_room);
  if (plan_.scheduling == Plan::Scheduling::kEpochsInOrder &&
      must_wait_for_older_epochs(operator_at(*node).next_epoch().value())) {
    return nullptr;
  }
  // Its results may be going to a queue that nothing reads, faster than that can spill.
  if (plan_.nodes[*node].is_grouping() && must_wait_for_spills()) return nullptr;
  return claim_from(*node, false);
}

const Task* Engine::claim_in_turn(Instant now, bool host_has_room) {
  for (size_t step = 1; step <= nodes_.size(); ++step) {
    const auto id = static_cast<NodeId>((last_task_id_ + step) % nodes_.size());
    if (plan_.nodes[id].is_source()) {
      if (const Task* read = claim_read(now, host_has_room)) return read;
    } else if (host_has_room && scheduler_.admitted_epoch(id)) {
      return claim_from(id, false);
    }
  }
  return claim_most_urgent(now, host_has_room);
}

bool Engine::must_wait_for_older_epochs(Timestamp epoch) const {
  return plan_.scheduling == Plan::Scheduling::kEpochsInOrder &&
         std::ranges::any_of(running_, [epoch](const auto& entry) {
           return !entry.second.is_of_no_node() && entry.second.epoch < epoch;
         });
}

Task& Engine::start_task(NodeId node, bool nested) {
  const TaskId id = ++last_task_id_;
  if (!nested) ++busy_threads_;
  Task& task =
      running_[id] = {.id = id, .node = node, .started = host_.now(), .nested = nested, .lane = id};
  task.clocks.processing_time = processing_time();
  task.memory_node = machine_.of_this_thread();
  task.target_watermark = watermarks_.frontier(node);
  if (const SideInputs* side_inputs = nodes_[node]->side_inputs()) side_inputs->describe_to(task);
  return task;
}

const Task* Engine::count_in(const Task& claimed) {
  if (claimed.kind == TaskKind::kSpill) ++running_spills_;
  if (claimed.kind == TaskKind::kProcess) ++stage_tasks_[claimed.node];
  if (claimed.is_dram_heavy) governor_.begin_heavy_task();
  return &claimed;
}

const Task* Engine::claim_from(NodeId node, bool nested) {
  Task& task = start_task(node, nested);
  operator_at(node).claim(task);
  if (plan_.nodes[node].is_splittable()) mark_if_draining(task);
  return count_in(task);
}

const Task* Engine::claim_spill(bool nested) {
  if (!spill_ || allocator_.used_bytes() <= spill_->policy().pressure_bytes) return nullptr;
  if (running_spills_ >= SpillPolicy::kMaxWriters) return nullptr;
  const std::optional<NodeId> node = scheduler_.coldest_operator();
  if (!node) return nullptr;
  if (!std::exchange(has_spilled_, true)) {
    log_.sink_for(plan_.nodes[*node].name)(
        LogLevel::kInfo, "memory is short, so the job has begun to use " + plan_.spill_directory);
  }
  Task& task = start_task(*node, nested);
  task.kind = TaskKind::kSpill;
  operator_at(*node).claim_spill(task);
  return count_in(task);
}

void Engine::spill_while_short(Lock& lock) {
  while (const Task* spill = claim_spill(true)) {
    lock.unlock();
    execute(*spill);
    lock.lock();
  }
}

bool Engine::must_wait_for_spills() const {
  return running_spills_ > 0 && allocator_.used_bytes() > spill_->policy().alarm_bytes;
}

const Task* Engine::claim_read(Instant now, bool host_has_room) {
  if (must_wait_for_spills()) return nullptr;
  const std::optional<Scheduler::Read> read = host_has_room
                                                  ? scheduler_.next_read(now, running_.empty())
                                                  : scheduler_.next_native_read(now);
  if (!read || must_wait_for_older_epochs(watermarks_.output(read->node))) return nullptr;
  Task& task = start_task(read->node, false);
  nodes_[read->node]->splits()->claim(read->split, task);
  nodes_[read->node]->prepare_read(task);
  mark_if_draining(task);
  if (scheduler_.is_at_barrier()) task.flags |= kSeeksRest;
  return &task;
}

// A restriction is truncated once, however often what is left of it is handed back.
void Engine::mark_if_draining(Task& task) const {
  if (!barrier_.is_draining || task.is_truncated) return;
  task.flags |= kDrains;
  task.is_truncated = plan_.nodes[task.node].is_splittable();
}

const Task* Engine::claim_unattended_ingest(const Task& producer, uint32_t port) {
  if (!governor_.admits_heavy_task()) return nullptr;
  const size_t idle_threads = plan_.threads - std::min(busy_threads_, plan_.threads);
  for (const Topology::Edge& edge : topology_.consumers(producer.node)) {
    if (edge.port != port || !plan_.nodes[edge.consumer].is<GroupingSpec>()) continue;
    auto& grouping = static_cast<GroupingNode&>(*nodes_[edge.consumer]);
    if (grouping.backlog() <= idle_threads) continue;
    Task& task = start_task(edge.consumer, true);
    grouping.claim_ingest(task);
    return count_in(task);
  }
  return nullptr;
}

}  // namespace streambox
