#include "engine/scheduler.h"

#include <algorithm>
#include <functional>

#include "engine/side_inputs.h"

namespace streambox {

Scheduler::Scheduler(const Plan& plan, const Topology& topology, const Nodes& nodes,
                     const WatermarkGraph& watermarks, const SlabAllocator& allocator,
                     const MemoryGovernor& governor, const Barrier& barrier,
                     const std::vector<uint32_t>& stage_tasks)
    : plan_(plan),
      topology_(topology),
      nodes_(nodes),
      allocator_(allocator),
      governor_(governor),
      barrier_(barrier),
      stage_tasks_(stage_tasks),
      admission_(plan, topology, watermarks, allocator) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id]->splits() != nullptr) readers_.push_back(id);
    const auto* stage = std::get_if<StageSpec>(&plan.nodes[id].kind);
    if (stage != nullptr && stage->needs_stable_input) stable_stages_.push_back(id);
  }
}

bool Scheduler::is_at_barrier() const {
  if (!barrier_.is_gathering()) return false;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (!plan_.nodes[id].is_source() && has_no_room_for_results(id)) return false;
  }
  return true;
}

// What a snapshot still holds cannot be spilled.
bool Scheduler::waits_for_snapshot() const {
  if (barrier_.phase != Barrier::Phase::kWriting) return is_at_barrier();
  return allocator_.used_bytes() > allocator_.budget_bytes() / 8 * 5;
}

std::optional<NodeId> Scheduler::next_operator(Instant now) const {
  const std::optional<NodeId> node = most_urgent_operator([](NodeId) { return true; });
  if (node && operator_at(*node).is_gathering() && has_unread_backlog(now)) {
    return most_urgent_operator([this](NodeId id) { return !operator_at(id).is_gathering(); });
  }
  return node;
}

// The host is busy, so more rows are on their way to a node that is gathering, and a node that has
// swamped a stage must wait for it.
std::optional<NodeId> Scheduler::next_native_operator() const {
  return most_urgent_operator([this](NodeId id) {
    return !plan_.nodes[id].needs_host() && !operator_at(id).is_gathering() && !swamped_by(id);
  });
}

std::optional<NodeId> Scheduler::coldest_operator() const {
  std::optional<NodeId> best;
  std::optional<Timestamp> latest;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (plan_.nodes[id].is_source()) continue;
    if (const std::optional<Timestamp> needed = operator_at(id).coldest(); needed > latest) {
      best = id;
      latest = needed;
    }
  }
  return best;
}

bool Scheduler::has_unread_backlog(Instant now) const {
  const std::optional<Read> read = next_read(now, false);
  return read && !nodes_[read->node]->splits()->has_caught_up_split();
}

// The oldest epoch is what the next window's output waits for. Within it, the work furthest
// downstream is nearest to being output.
template <typename Predicate>
std::optional<NodeId> Scheduler::most_urgent_operator(Predicate is_eligible) const {
  std::optional<NodeId> best;
  Timestamp best_epoch = kMaxTimestamp;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (plan_.nodes[id].is_source()) continue;
    const std::optional<Timestamp> epoch = admitted_epoch(id);
    if (epoch && *epoch <= best_epoch && is_eligible(id)) {
      best = id;
      best_epoch = *epoch;
    }
  }
  return best;
}

// A splittable stage's elements are reads, and under the same back pressure.
std::optional<Timestamp> Scheduler::admitted_epoch(NodeId id) const {
  const std::optional<Timestamp> epoch = operator_at(id).next_epoch();
  if (epoch && plan_.nodes[id].is_host_stage() &&
      (barrier_.is_unaligned() || has_all_threads(id) || would_back_up(id))) {
    return std::nullopt;
  }
  if (epoch && feeds_full_stage(id)) return std::nullopt;
  if (barrier_.is_unaligned() && operator_at(id).has_only_panes_to_fire()) return std::nullopt;
  if (epoch && plan_.nodes[id].is_splittable() && *epoch > read_limit(id)) return std::nullopt;
  if (!governor_.admits_heavy_task() && operator_at(id).is_dram_heavy()) return std::nullopt;
  return epoch && has_no_room_for_results(id) ? std::nullopt : epoch;
}

// A window may be far larger than memory, so its results must not window buffer up before a stage
// that is waiting for a side input, unless some side input needs them.
bool Scheduler::has_no_room_for_results(NodeId id) const {
  if (barrier_.is_unaligned() || !operator_at(id).has_large_results() ||
      allocator_.used_bytes() <= allocator_.budget_bytes() / 2) {
    return false;
  }
  bool feeds_waiting_stage = false;
  for (const SourceAdmission::Wait& wait : side_input_waits()) {
    if (topology_.depends_on(wait.view, id)) return false;
    feeds_waiting_stage |= topology_.depends_on(wait.stage, id);
  }
  return feeds_waiting_stage;
}

template <typename Predicate>
std::optional<Scheduler::Read> Scheduler::most_urgent_read(Instant now,
                                                           Predicate is_eligible) const {
  std::optional<Read> best;
  for (const NodeId id : readers_) {
    if (!is_eligible(plan_.nodes[id]) || must_not_receive(id) || would_back_up(id) ||
        feeds_full_stage(id)) {
      continue;
    }
    const Splits& splits = *nodes_[id]->splits();
    const auto split =
        is_at_barrier() ? splits.restless_candidate() : splits.candidate(now, read_limit(id));
    if (split && (!best || *split < best->split)) best = {id, *split};
  }
  return best;
}

std::optional<Scheduler::Read> Scheduler::next_read(Instant now, bool nothing_is_running) const {
  const std::optional<Read> read = most_urgent_read(now, std::not_fn(&NodeSpec::has_test_stream));
  return read || !nothing_is_running
             ? read
             : most_urgent_read(now, std::mem_fn(&NodeSpec::has_test_stream));
}

std::optional<Scheduler::Read> Scheduler::next_native_read(Instant now) const {
  return most_urgent_read(now, std::not_fn(&NodeSpec::needs_host));
}

// Nothing between a native source and a host's stage ever waits for room, so the source must.
bool Scheduler::must_not_receive(NodeId source) const {
  if (!plan_.nodes[source].is<NativeSourceSpec>()) return false;
  for (NodeId id = source + 1; id < nodes_.size(); ++id) {
    if (plan_.nodes[id].is_source() || !topology_.depends_on(id, source)) continue;
    const OperatorNode::Load load = operator_at(id).load();
    if (load == OperatorNode::Load::kClogged ||
        (load == OperatorNode::Load::kSwamped && (has_all_threads(id) || admitted_epoch(id)))) {
      return true;
    }
  }
  return feeds_throttled_backlog(source);
}

bool Scheduler::awaits_senders() const {
  return std::ranges::any_of(readers_, [this](NodeId id) {
    return plan_.nodes[id].is<NativeSourceSpec>() && nodes_[id]->splits()->has_caught_up_split();
  });
}

std::vector<SourceAdmission::Wait> Scheduler::side_input_waits() const {
  std::vector<SourceAdmission::Wait> waits;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const auto* stage = std::get_if<StageSpec>(&plan_.nodes[id].kind);
    for (size_t side = 0; stage != nullptr && side < stage->side_inputs.size(); ++side) {
      if (nodes_[id]->awaits(side)) waits.push_back({id, stage->side_inputs[side].view});
    }
  }
  return waits;
}

Timestamp Scheduler::read_limit(NodeId reader) const {
  if (governor_.pauses_sources() || waits_for_snapshot()) return kMinTimestamp - 1;
  if (admission_.admits_everything()) return kMaxTimestamp;
  const bool any_caught_up = std::ranges::any_of(
      readers_, [&](NodeId id) { return nodes_[id]->splits()->has_caught_up_split(); });
  return admission_.limit(reader, side_input_waits(), any_caught_up);
}

Instant Scheduler::next_poll(Instant now) const {
  Instant next = Instant::max();
  for (const NodeId id : readers_) {
    next = std::min(next, nodes_[id]->splits()->next_poll(now).value_or(Instant::max()));
  }
  return next;
}

std::optional<NodeId> Scheduler::swamped_by(NodeId producer) const {
  for (const NodeId id : topology_.burdened_by(producer)) {
    if (operator_at(id).load() == OperatorNode::Load::kSwamped && admitted_epoch(id)) return id;
  }
  return std::nullopt;
}

bool Scheduler::feeds_throttled_backlog(NodeId producer) const {
  return !governor_.admits_heavy_task() &&
         std::ranges::any_of(topology_.consumers(producer), [this](const Topology::Edge& edge) {
           return operator_at(edge.consumer).backlog() > plan_.threads;
         });
}

bool Scheduler::is_clogged(NodeId producer) const {
  return std::ranges::any_of(topology_.burdened_by(producer), [this](NodeId id) {
    return operator_at(id).load() == OperatorNode::Load::kClogged;
  });
}

bool Scheduler::has_all_threads(NodeId id) const {
  const auto* stage = std::get_if<StageSpec>(&plan_.nodes[id].kind);
  return stage_tasks_[id] >= plan_.threads && stage != nullptr && !stage->takes_spare_threads;
}

// Only a thread beyond the plan's can find this so, and it may not help that stage.
bool Scheduler::feeds_full_stage(NodeId producer) const {
  return std::ranges::any_of(topology_.burdened_by(producer), [this](NodeId id) {
    return has_all_threads(id) && operator_at(id).load() == OperatorNode::Load::kSwamped;
  });
}

bool Scheduler::must_wait(NodeId producer) const {
  return feeds_throttled_backlog(producer) || is_clogged(producer) || feeds_full_stage(producer);
}

// A task that starts now would emit and then wait. Each unaligned snapshot ends that wait, so the
// queue would grow by a bundle every time.
bool Scheduler::would_back_up(NodeId producer) const {
  return barrier_.was_unaligned() && is_clogged(producer);
}

bool Scheduler::holds_back(NodeId producer) const {
  const Splits* splits = nodes_[producer]->splits();
  return swamped_by(producer) || must_wait(producer) || must_not_receive(producer) ||
         (splits != nullptr && !is_at_barrier() && splits->watermark() < kMaxTimestamp &&
          splits->watermark() > read_limit(producer));
}

Advice Scheduler::advise(const Task& task, bool threads_are_idle) const {
  if (task.is_question()) return Advice::kContinue;
  const Splits* splits = nodes_[task.node]->splits();
  if (barrier_.is_unaligned()) {
    if (splits == nullptr && plan_.nodes[task.node].is_host_stage()) return Advice::kHandBack;
  } else if (swamped_by(task.node)) {
    return Advice::kHelpDownstream;
  } else if (must_wait(task.node)) {
    return Advice::kWait;
  }
  if (splits == nullptr || task.kind == TaskKind::kSplitSource) return Advice::kContinue;
  if ((task.flags & kSeeksRest) != 0 || task.is_truncated) return Advice::kContinue;
  const bool is_source = task.kind == TaskKind::kReadSplit;
  if (barrier_.is_draining && !(is_source && (task.flags & kDrains) != 0)) return Advice::kYield;
  if ((is_source ? splits->watermark_of(task.split) : task.epoch) > read_limit(task.node)) {
    return Advice::kYield;
  }
  return !is_source && threads_are_idle ? Advice::kShare : Advice::kContinue;
}

}  // namespace streambox
