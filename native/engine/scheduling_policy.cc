#include "engine/scheduling_policy.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/grouping_node.h"
#include "engine/stage_node.h"

namespace streambox {

// A reader is a node that has splits: a source, or a splittable stage, whose splits are its
// residuals.
SchedulingPolicy::SchedulingPolicy(const Plan& plan, const Topology& topology, const Nodes& nodes,
                                   const WatermarkGraph& watermarks, const ReadyQueue& ready,
                                   const RunningTasks& running, const SlabAllocator& allocator,
                                   const MemoryGovernor& memory_governor, const Barrier& barrier)
    : plan_(plan),
      topology_(topology),
      nodes_(nodes),
      ready_(ready),
      running_(running),
      allocator_(allocator),
      memory_governor_(memory_governor),
      barrier_(barrier),
      memory_policy_(allocator.budget_bytes()),
      admission_(plan, topology, watermarks, allocator),
      join_read_order_(plan, topology, nodes),
      split_readers_(nodes_with(nodes, &NodeRoles::split_reader)),
      spillable_nodes_(nodes_with(nodes, &NodeRoles::spillable)) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (!topology.views_read_by(id).empty()) stages_with_side_inputs_.push_back(id);
  }
}

// Whether reading has paused for a snapshot. The pause is delayed while a large window's results
// are held back for lack of memory.
bool SchedulingPolicy::is_at_barrier() const {
  return barrier_.is_aligning() &&
         std::ranges::none_of(ready_.with_large_results(),
                              [this](NodeId id) { return has_no_room_for_results(id); });
}

// Whether reading must wait for a snapshot: at its barrier, or while it is being written and memory
// is short. Memory that a snapshot still refers to cannot be freed by spilling.
bool SchedulingPolicy::waits_for_snapshot() const {
  if (barrier_.phase != Barrier::Phase::kWriting) return is_at_barrier();
  return allocator_.used_bytes() > memory_policy_.back_pressure_bytes();
}

template <typename Predicate>
std::optional<NodeId> SchedulingPolicy::most_urgent_node(Predicate is_eligible) const {
  for (const ReadyQueue::Entry& entry : ready_.by_urgency()) {
    if (admits(entry.node) && is_eligible(entry.node)) return entry.node;
  }
  return std::nullopt;
}

// A node that is batching would rather wait for more input, so it is passed over while a source has
// more to read.
std::optional<NodeId> SchedulingPolicy::next_node(Instant now) const {
  const auto is_batching = [this](NodeId id) { return nodes_[id].schedulable->is_batching(); };
  const std::optional<NodeId> node = most_urgent_node([](NodeId) { return true; });
  if (node && is_batching(*node) && has_unread_backlog(now)) {
    return most_urgent_node(std::not_fn(is_batching));
  }
  return node;
}

// This is called when the host is busy, so more rows are on their way to any node that is batching.
// A node that has backlogged a stage cannot help that stage without the host, and so must wait for
// it.
std::optional<NodeId> SchedulingPolicy::next_native_node() const {
  return most_urgent_node([this](NodeId id) {
    return !plan_.nodes[id].needs_host() && !nodes_[id].schedulable->is_batching() &&
           !node_to_help(id);
  });
}

bool SchedulingPolicy::admits(NodeId id) const {
  const Readiness& readiness = ready_.of(id);
  if (!readiness.next_epoch || has_all_threads(id) || !may_start_producing(id)) return false;
  // Starting on a splittable stage's elements is a read, and under the same back pressure.
  if (nodes_[id].split_reader != nullptr && *readiness.next_epoch > read_limit(id)) return false;
  if (readiness.is_dram_heavy && !memory_governor_.admits_heavy_task()) return false;
  return !readiness.has_large_results || !has_no_room_for_results(id);
}

bool SchedulingPolicy::admits_fused(NodeId stage) const {
  return !has_all_threads(stage) && !should_share_input(stage);
}

// A fused stage runs only on its producers' threads. Its input should go through its queue instead
// if it is slow, and some thread has nothing else to do than take rows from that queue.
bool SchedulingPolicy::should_share_input(NodeId stage) const {
  if (!nodes_[stage].stage->gains_from_more_threads()) return false;
  const auto busy_elsewhere = std::ranges::count_if(running_.all(), [stage](const auto& entry) {
    return !entry.second->nested && entry.second->node != stage;
  });
  return std::cmp_less(busy_elsewhere, plan_.threads);
}

// A window may be far larger than memory, so its results must not pile up before a stage that is
// waiting for a side input, unless some side input needs them. Requires that the node's readiness
// has `has_large_results`.
bool SchedulingPolicy::has_no_room_for_results(NodeId id) const {
  if (barrier_.is_unaligned() || allocator_.used_bytes() <= memory_policy_.pressure_bytes()) {
    return false;
  }
  bool feeds_waiting_stage = false;
  for (const SourceAdmission::Wait& wait : side_input_waits()) {
    if (topology_.depends_on(wait.view, id)) return false;
    feeds_waiting_stage |= topology_.depends_on(wait.stage, id);
  }
  return feeds_waiting_stage;
}

// Returns the node whose coldest data will be needed last, in event time.
std::optional<NodeId> SchedulingPolicy::node_to_spill() const {
  std::optional<NodeId> best;
  std::optional<Timestamp> latest;
  for (const NodeId id : spillable_nodes_) {
    if (const std::optional<Timestamp> needed = nodes_[id].spillable->latest_next_use();
        needed > latest) {
      best = id;
      latest = needed;
    }
  }
  return best;
}

template <typename Predicate>
std::optional<SchedulingPolicy::Read> SchedulingPolicy::most_urgent_read(
    Instant now, Predicate is_eligible) const {
  // A contender is a split that wants a thread most of the time, because it has a backlog or it
  // blocks. Their number decides each split's share of the threads.
  size_t contenders = 0;
  for (const NodeId id : split_readers_) contenders += splits_of(id).contenders();
  const double contenders_per_thread = static_cast<double>(contenders) / plan_.threads;
  std::optional<Read> best;
  for (const NodeId id : split_readers_) {
    if (!is_eligible(plan_.nodes[id]) || must_pause_native_source(id) || !may_start_producing(id)) {
      continue;
    }
    const Splits& splits = splits_of(id);
    const auto split = is_at_barrier()
                           ? splits.candidate_blocking_snapshot()
                           : splits.candidate(now, read_limit(id), contenders_per_thread);
    if (split && (!best || *split < best->split)) best = {id, *split};
  }
  return best;
}

// A TestStream is read only when nothing else can run, so that its earlier events have taken
// effect.
std::optional<SchedulingPolicy::Read> SchedulingPolicy::next_read(Instant now,
                                                                  bool nothing_is_running) const {
  const std::optional<Read> read = most_urgent_read(now, std::not_fn(&NodeSpec::has_test_stream));
  return read || !nothing_is_running
             ? read
             : most_urgent_read(now, std::mem_fn(&NodeSpec::has_test_stream));
}

std::optional<SchedulingPolicy::Read> SchedulingPolicy::next_native_read(Instant now) const {
  return most_urgent_read(now, std::not_fn(&NodeSpec::needs_host));
}

bool SchedulingPolicy::has_unread_backlog(Instant now) const {
  const std::optional<Read> read = next_read(now, /*nothing_is_running=*/false);
  return read && !splits_of(read->node).has_caught_up_split();
}

Instant SchedulingPolicy::next_poll(Instant now) const {
  Instant next = Instant::max();
  for (const NodeId id : split_readers_) {
    next = std::min(next, splits_of(id).next_poll(now).value_or(Instant::max()));
  }
  return next;
}

bool SchedulingPolicy::awaits_native_input() const {
  return std::ranges::any_of(split_readers_, [this](NodeId id) {
    return nodes_[id].native_source != nullptr && splits_of(id).has_caught_up_split();
  });
}

std::vector<SourceAdmission::Wait> SchedulingPolicy::side_input_waits() const {
  std::vector<SourceAdmission::Wait> waits;
  for (const NodeId id : stages_with_side_inputs_) {
    const std::vector<NodeId>& views = topology_.views_read_by(id);
    for (size_t side = 0; side < views.size(); ++side) {
      if (nodes_[id].side_input_reader->awaits(side)) waits.push_back({id, views[side]});
    }
  }
  return waits;
}

// Whether the reader's records would only wait for a side input that does not need them. Reading
// them later saves encoding them, and perhaps spilling them.
bool SchedulingPolicy::waits_for_side_input(NodeId reader) const {
  const auto delays_reading = [this](NodeId stage) {
    return nodes_[stage].side_input_reader->side_inputs().any_delays_reading();
  };
  return std::ranges::any_of(topology_.stages_delaying(reader), delays_reading) &&
         !admission_.is_awaited(reader, side_input_waits());
}

// The reader's splits may be read while their watermark is at most this. A limit below
// kMinTimestamp stops all of them.
Timestamp SchedulingPolicy::read_limit(NodeId reader) const {
  if (memory_governor_.pauses_sources() || waits_for_snapshot() || waits_for_side_input(reader)) {
    return kMinTimestamp - 1;
  }
  if (join_read_order_.delays(reader) && !admission_.is_awaited(reader, side_input_waits())) {
    return kMinTimestamp - 1;
  }
  if (admission_.admits_everything()) return kMaxTimestamp;
  const bool any_caught_up = std::ranges::any_of(
      split_readers_, [&](NodeId id) { return splits_of(id).has_caught_up_split(); });
  return admission_.limit(reader, side_input_waits(), any_caught_up);
}

// A host adds threads beyond the plan's when all of its own are blocked in user code. The added
// threads are meant for the other stages, and not for the stage that has blocked the rest.
bool SchedulingPolicy::has_all_threads(NodeId id) const {
  if (running_.process_tasks(id) < plan_.threads) return false;
  const auto* stage = std::get_if<StageSpec>(&plan_.nodes[id].kind);
  return stage != nullptr && !stage->takes_spare_threads;
}

SchedulingPolicy::Pressure SchedulingPolicy::pressure_of(NodeId id) const {
  const Load load = ready_.of(id).load;
  if (load == Load::kLight) return Pressure::kNone;
  if (load == Load::kBlocked) return Pressure::kBlocked;
  return has_all_threads(id) ? Pressure::kSaturated : Pressure::kNeedsHelp;
}

// Whether the producer's tasks fill the queue of a node that is under this pressure.
bool SchedulingPolicy::feeds(NodeId producer, Pressure pressure) const {
  return !ready_.overloaded().empty() &&
         std::ranges::any_of(topology_.queues_filled_by(producer),
                             [&](NodeId id) { return pressure_of(id) == pressure; });
}

std::optional<NodeId> SchedulingPolicy::node_to_help(NodeId producer) const {
  if (ready_.overloaded().empty()) return std::nullopt;
  for (const NodeId id : topology_.queues_filled_by(producer)) {
    if (pressure_of(id) == Pressure::kNeedsHelp && admits(id)) return id;
  }
  return std::nullopt;
}

// Whether the producer feeds a backlogged grouping whose ingest the memory governor is throttling,
// to spare DRAM bandwidth.
bool SchedulingPolicy::feeds_throttled_backlog(NodeId producer) const {
  return !memory_governor_.admits_heavy_task() &&
         std::ranges::any_of(topology_.consumers(producer), [this](const Topology::Edge& edge) {
           const GroupingNode* grouping = nodes_[edge.consumer].grouping;
           return grouping != nullptr && grouping->backlog() > plan_.threads;
         });
}

// A read or a host's task that starts now and feeds a blocked node would emit and then wait. That
// is harmless unless snapshots are unaligned: each snapshot ends the wait, so the queue would grow
// by a bundle every time. The task of a join or a scan never waits, so it must not start.
bool SchedulingPolicy::may_start_producing(NodeId producer) const {
  if (feeds(producer, Pressure::kSaturated)) return false;
  const NodeSpec& spec = plan_.nodes[producer];
  if (spec.expands_rows()) return !feeds(producer, Pressure::kBlocked);
  return !(barrier_.was_unaligned() && (spec.is_source() || spec.is_host_stage()) &&
           feeds(producer, Pressure::kBlocked));
}

bool SchedulingPolicy::must_wait(NodeId producer) const {
  return feeds_throttled_backlog(producer) || feeds(producer, Pressure::kBlocked) ||
         feeds(producer, Pressure::kSaturated);
}

// Native tasks take no advice, so nothing between a native source and a host's stage ever waits for
// room. The source must therefore yield to pressure from any node downstream, however far.
bool SchedulingPolicy::must_pause_native_source(NodeId source) const {
  if (nodes_[source].native_source == nullptr) return false;
  const auto pushes_back = [&](NodeId id) {
    return topology_.depends_on(id, source) &&
           (pressure_of(id) != Pressure::kNeedsHelp || admits(id));
  };
  return std::ranges::any_of(ready_.overloaded(), pushes_back) || feeds_throttled_backlog(source);
}

bool SchedulingPolicy::is_back_pressured(NodeId producer) const {
  if (node_to_help(producer) || must_wait(producer) || must_pause_native_source(producer)) {
    return true;
  }
  if (nodes_[producer].split_reader == nullptr || is_at_barrier()) return false;
  const Timestamp watermark = splits_of(producer).watermark();
  return watermark < kMaxTimestamp && watermark > read_limit(producer) &&
         !waits_for_side_input(producer);
}

// A view that is itself downstream of a waiting stage is passed over for the view that this stage
// awaits. No read that feeds the result is delayed, so following a status's holds leads to no
// cycle.
std::optional<NodeId> SchedulingPolicy::view_delaying(NodeId reader) const {
  if (!waits_for_side_input(reader)) return std::nullopt;
  std::optional<NodeId> view;
  for (const NodeId stage : topology_.stages_delaying(reader)) {
    const SideInputs& side_inputs = nodes_[stage].side_input_reader->side_inputs();
    for (size_t side = 0; !view && side < side_inputs.size(); ++side) {
      if (side_inputs.delays_reading(side)) view = topology_.views_read_by(stage)[side];
    }
  }
  // The waits are in the order of their stages, so one pass from the last goes all the way
  // upstream.
  const std::vector<SourceAdmission::Wait> waits = side_input_waits();
  for (auto wait = waits.rbegin(); wait != waits.rend(); ++wait) {
    if (view && topology_.depends_on(*view, wait->stage)) view = wait->view;
  }
  return view;
}

// kYield asks a task to end soon, and kShare asks a splittable stage to hand part of its work to
// idle threads. A barrier is unaligned once its snapshot no longer waits for queues to empty.
Advice SchedulingPolicy::advise(Task& task, bool threads_are_idle) const {
  const bool reads_splits = nodes_[task.node].split_reader != nullptr;
  if (barrier_.is_unaligned()) {
    if (!reads_splits && plan_.nodes[task.node].is_host_stage()) return Advice::kHandBack;
  } else if (node_to_help(task.node)) {
    return Advice::kHelpDownstream;
  } else if (must_wait(task.node)) {
    return Advice::kWait;
  }
  if (task.fused_producer() && should_share_input(task.node)) return Advice::kHandBack;
  if (!reads_splits || task.kind == TaskKind::kSplitSource) return Advice::kContinue;
  const Task::Restrictions* restrictions = task.restrictions();
  // A read that a snapshot waits for, or a restriction that a drain has truncated, has to finish.
  if ((task.flags & kSnapshotIsWaiting) != 0 ||
      (restrictions != nullptr && restrictions->is_truncated)) {
    return Advice::kContinue;
  }
  const bool is_source = task.kind == TaskKind::kReadSplit;
  if (barrier_.is_draining && !(is_source && (task.flags & kDrains) != 0)) return Advice::kYield;
  const Timestamp position =
      is_source ? splits_of(task.node).watermark_of(task.split()) : task.epoch;
  if (position > read_limit(task.node)) return Advice::kYield;
  return !is_source && threads_are_idle ? Advice::kShare : Advice::kContinue;
}

}  // namespace streambox
