#include "engine/scheduler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/grouping_node.h"
#include "engine/native_source_node.h"

namespace streambox {
namespace {

// The wall clock may be adjusted, so a long wait for a processing-time timer is taken in steps.
constexpr Timestamp kMaxTimerWaitMillis = 1000;

}  // namespace

Scheduler::Scheduler(JobState& job)
    : job_(job), native_sources_(nodes_with(job.nodes, &NodeRoles::native_source)) {}

// `host_can_take_task` is false if the host cannot run another task now, so that only a native task
// may start.
const Task* Scheduler::claim(Instant now, bool host_can_take_task) {
  job_.mutex.assume_held();
  job_.memory_governor.sample_if_due(job_.host);
  for (const NodeId id : native_sources_) job_.nodes[id].native_source->wake_readable_splits(now);
  if (const Task* spill = claim_spill(/*nested=*/false)) return spill;
  return job_.plan.scheduling == Plan::Scheduling::kNoPriority
             ? claim_round_robin(now, host_can_take_task)
             : claim_most_urgent(now, host_can_take_task);
}

// Work in flight comes before reading more, since it is what output waits for and it frees memory.
const Task* Scheduler::claim_most_urgent(Instant now, bool host_can_take_task) {
  const SchedulingPolicy& policy = job_.policy();
  const std::optional<NodeId> node =
      host_can_take_task ? policy.next_node(now) : policy.next_native_node();
  if (!node) return claim_read(now, host_can_take_task);
  // `job_.ready` caches what task each node has to give, until that node is invalidated.
  if (keeps_epochs_in_order() && has_running_task_before(job_.ready.of(*node).next_epoch.value())) {
    return nullptr;
  }
  // A grouping's results may be going to a queue that nothing reads, faster than that queue can
  // spill.
  if (job_.plan.nodes[*node].is_grouping() && must_wait_for_spills()) return nullptr;
  return claim_from(*node, /*nested=*/false);
}

// Lets the nodes take turns. Benchmarks use this as the baseline for scheduling by urgency.
const Task* Scheduler::claim_round_robin(Instant now, bool host_can_take_task) {
  const size_t node_count = job_.plan.nodes.size();
  for (size_t step = 1; step <= node_count; ++step) {
    const auto id = static_cast<NodeId>((job_.running.last_id() + step) % node_count);
    if (job_.plan.nodes[id].is_source()) {
      if (const Task* read = claim_read(now, host_can_take_task)) return read;
    } else if (host_can_take_task && job_.policy().admits(id)) {
      return claim_from(id, /*nested=*/false);
    }
  }
  return claim_most_urgent(now, host_can_take_task);
}

// Claims a task of a node that the producer has backlogged, to run inside the producer's task.
const Task* Scheduler::claim_downstream(NodeId producer) {
  job_.mutex.assume_held();
  const std::optional<NodeId> node = job_.policy().node_to_help(producer);
  return node ? claim_from(*node, /*nested=*/true) : nullptr;
}

// `timestamp` is that of the first element that the producer has for the stage `consumer`.
const Task* Scheduler::claim_fused(const OutputRouter::Producer& producer, NodeId consumer,
                                   Timestamp timestamp) {
  job_.mutex.assume_held();
  StageNode& stage = *job_.nodes[consumer].stage;
  const uint64_t ordering_key = producer.output_ordering_key(job_.plan);
  if (!stage.can_fuse(ordering_key, timestamp) || !job_.policy().admits_fused(consumer)) {
    return nullptr;
  }
  const Timestamp epoch =
      job_.progress.watermarks().epoch_at(producer.node, consumer, producer.epoch);
  return &start(stage.claim_fused(context_for(consumer, /*nested=*/true), producer.node,
                                  ordering_key, epoch));
}

const Task* Scheduler::claim_from(NodeId node, bool nested) {
  Task& task = start(job_.nodes[node].schedulable->claim(context_for(node, nested)));
  if (task.restrictions() != nullptr) mark_if_draining(task);
  return &task;
}

const Task* Scheduler::claim_read(Instant now, bool host_can_take_task) {
  if (must_wait_for_spills()) return nullptr;
  const SchedulingPolicy& policy = job_.policy();
  const std::optional<SchedulingPolicy::Read> read =
      host_can_take_task ? policy.next_read(now, job_.running.empty())
                         : policy.next_native_read(now);
  if (!read) return nullptr;
  if (keeps_epochs_in_order() &&
      has_running_task_before(job_.progress.watermarks().output(read->node))) {
    return nullptr;
  }
  SplitReader& reader = *job_.nodes[read->node].split_reader;
  Task& task = start(reader.claim_split(context_for(read->node, /*nested=*/false), read->split));
  mark_if_draining(task);
  if (job_.is_at_barrier()) task.flags |= kSnapshotIsWaiting;
  return &task;
}

const Task* Scheduler::claim_spill(bool nested) {
  job_.mutex.assume_held();
  if (!job_.spill || job_.allocator.used_bytes() <= job_.spill->policy().pressure_bytes) {
    return nullptr;
  }
  if (job_.running.spills() >= SpillPolicy::kMaxWriters) return nullptr;
  const std::optional<NodeId> node = job_.policy().node_to_spill();
  if (!node) return nullptr;
  if (!std::exchange(has_spilled_, true)) {
    job_.log.sink_for(job_.plan.nodes[*node].name)(
        LogLevel::kInfo,
        "memory is short, so the job has begun to use " + job_.plan.spill_directory);
  }
  return &start(job_.nodes[*node].spillable->claim_spill(context_for(*node, nested)));
}

// Claims the native task that consumes a bundle for the producer's own thread, which still has the
// bundle in cache, if no idle thread would take it.
const Task* Scheduler::claim_inline_consumer(NodeId producer, uint32_t port) {
  job_.mutex.assume_held();
  if (!job_.memory_governor.admits_heavy_task()) return nullptr;
  const uint32_t threads = job_.plan.threads;
  const size_t idle_threads = threads - std::min(job_.running.busy_threads(), threads);
  // Row plans do not nest, since each keeps its memory and its stack while the next one runs.
  const bool runs_row_plans = idle_threads == 0 && !job_.plan.nodes[producer].is_row_plan();
  for (const Topology::Edge& edge : job_.topology.consumers(producer, port)) {
    GroupingNode* const grouping = job_.nodes[edge.consumer].grouping;
    if (grouping != nullptr && grouping->backlog() > idle_threads) {
      return &start(grouping->claim_ingest(context_for(edge.consumer, /*nested=*/true)));
    }
    // A join or a scan may make so much that it must wait for back pressure and for snapshots.
    const NodeSpec& consumer = job_.plan.nodes[edge.consumer];
    if (runs_row_plans && consumer.is_row_plan() && !consumer.expands_rows() &&
        job_.policy().admits(edge.consumer)) {
      return claim_from(edge.consumer, /*nested=*/true);
    }
  }
  return nullptr;
}

TaskContext Scheduler::context_for(NodeId node, bool nested) {
  return {.id = job_.running.new_id(),
          .node = node,
          .started = job_.host.now(),
          .processing_time = job_.processing_time(),
          .nested = nested,
          .memory_node = job_.machine.of_this_thread(),
          .frontier = job_.progress.watermarks().frontier(node)};
}

// A task takes over the watermark hold of the work that it has claimed, so no watermark moves.
Task& Scheduler::start(std::unique_ptr<Task> task) {
  job_.ready.invalidate(task->node);
  if (is_dram_heavy(*task)) job_.memory_governor.begin_heavy_task();
  if (is_behind_watermark(*task)) task->flags |= kBehindWatermark;
  return job_.running.add(std::move(task));
}

// Whether the task's output may be judged late by a later watermark than its epoch, as after a
// restore. epoch_at() gives the epoch that the output joins at a consumer. Only the host needs to
// know, since it must not pre-combine late rows with others.
bool Scheduler::is_behind_watermark(const Task& task) const {
  if (task.is_native() || task.is_job_wide()) return false;
  const WatermarkGraph& watermarks = job_.progress.watermarks();
  return watermarks.output(task.node) > task.epoch ||
         std::ranges::any_of(job_.topology.consumers(task.node), [&](const Topology::Edge& edge) {
           return watermarks.epoch_at(task.node, edge.consumer, task.epoch) > task.epoch;
         });
}

std::unique_ptr<Task> Scheduler::remove(TaskId id) {
  job_.mutex.assume_held();
  std::unique_ptr<Task> task = job_.running.remove(id);
  if (is_dram_heavy(*task)) job_.memory_governor.end_heavy_task();
  return task;
}

// A heavy task is one that is limited by DRAM bandwidth, as a grouping's ingest is, since it sorts
// a bundle. The memory governor limits their number while HBM and DRAM bandwidth are both scarce.
bool Scheduler::is_dram_heavy(const Task& task) const {
  return task.kind == TaskKind::kIngest && job_.nodes[task.node].grouping != nullptr;
}

// While the job drains, flags the task to end its split or truncate its restrictions. A restriction
// is truncated once, however often its residual is handed back.
void Scheduler::mark_if_draining(Task& task) const {
  if (!job_.barrier.is_draining) return;
  Task::Restrictions* const restrictions = task.restrictions();
  if (restrictions != nullptr && std::exchange(restrictions->is_truncated, true)) return;
  task.flags |= kDrains;
}

bool Scheduler::has_running_task_before(Timestamp epoch) const {
  return std::ranges::any_of(job_.running.all(), [epoch](const auto& entry) {
    return !entry.second->is_job_wide() && entry.second->epoch < epoch;
  });
}

bool Scheduler::must_wait_for_spills() const {
  return job_.running.spills() > 0 &&
         job_.allocator.used_bytes() > job_.spill->policy().back_pressure_bytes;
}

Advice Scheduler::advise(Task& task, bool threads_are_idle) {
  job_.mutex.assume_held();
  if (job_.is_over) return Advice::kYield;
  // Nothing that these tasks emit goes downstream.
  if (task.is_job_wide() || task.merge_results() != nullptr) return Advice::kContinue;
  const Advice advice = job_.policy().advise(task, threads_are_idle);
  // kShare asks a splittable stage to hand back part of its work, and to go on with the rest.
  const bool would_go_on = advice == Advice::kContinue || advice == Advice::kShare;
  return would_go_on && must_wait_for_spills() ? Advice::kWait : advice;
}

// Returns when a thread that found no task should ask again: when throttling may ease, an idle
// split is due to be polled, or a processing-time timer is due.
Instant Scheduler::next_deadline(Instant now, Timestamp processing_time, bool host_can_take_task) {
  job_.mutex.assume_held();
  if (!host_can_take_task) return job_.memory_governor.next_change();
  const Instant deadline =
      std::min(job_.policy().next_poll(now), job_.memory_governor.next_change());
  const Timestamp next_timer = job_.progress.next_processing_timer();
  if (next_timer == kMaxTimestamp || job_.clock.follows_test_stream()) return deadline;
  const Timestamp wait = std::min(next_timer + 1 - processing_time, kMaxTimerWaitMillis);
  return std::min(deadline, now + std::chrono::milliseconds(wait));
}

}  // namespace streambox
