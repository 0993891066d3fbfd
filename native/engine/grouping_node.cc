#include "engine/grouping_node.h"

#include <algorithm>
#include <stdexcept>

namespace streambox {

void GroupingNode::deposit(Timestamp epoch, Delivery delivery) {
  containers_.deposit(epoch, std::move(delivery.bundle_slice.bundle));
}

Timestamp GroupingNode::advance(Clocks upstream) {
  while (unclaimed_closing_work_.empty() && running_closing_tasks_ == 0) {
    if (!closing_) closing_ = grouping_.close(closable_until(upstream.watermark));
    if (!closing_) break;
    for (Work& work : closing_->next_phase()) unclaimed_closing_work_.push_back(std::move(work));
    if (unclaimed_closing_work_.empty()) closing_.reset();
  }
  return earliest_hold().time;
}

Hold GroupingNode::earliest_hold() const {
  const Timestamp windows = std::min(grouping_.hold(), closing_ ? closing_->hold() : kMaxTimestamp);
  if (containers_.hold() < windows) return {Hold::Kind::kBundle, containers_.hold()};
  return windows < kMaxTimestamp ? Hold{Hold::Kind::kWindow, windows} : Hold{};
}

Timestamp GroupingNode::closable_until(Timestamp upstream) const {
  return std::min(
      {upstream, containers_.hold(), spill_holds_.empty() ? kMaxTimestamp : *spill_holds_.begin()});
}

bool GroupingNode::can_run_closing_work() const {
  return !unclaimed_closing_work_.empty() &&
         (!closing_->is_large() || spill_->running_readers < spill_->policy().max_readers);
}

// Closing comes first: its windows ended before any epoch that is still to be ingested began.
std::optional<Timestamp> GroupingNode::next_epoch() const {
  if (can_run_closing_work()) return closing_->hold();
  if (backlog() > 0) return containers_.oldest_epoch();
  return std::nullopt;
}

void GroupingNode::claim(Task& task) {
  if (!can_run_closing_work()) {
    claim_ingest(task);
    return;
  }
  task.kind = TaskKind::kClose;
  task.urgency = Urgency::kUrgent;
  task.epoch = closing_->hold();
  task.work = std::move(unclaimed_closing_work_.front());
  unclaimed_closing_work_.pop_front();
  ++running_closing_tasks_;
  if (closing_->is_large()) ++spill_->running_readers;
}

void GroupingNode::claim_ingest(Task& task) {
  task.kind = TaskKind::kIngest;
  task.epoch = containers_.oldest_epoch();
  containers_.begin_consuming(task.epoch);
  containers_.prefer(
      [&](const BundleRef& bundle) { return bundle->memory_node() == task.memory_node; });
  task.urgency = grouping_.urgency_of(*containers_.oldest(), task.target_watermark);
  task.is_dram_heavy = true;
  task.work = [this, bundle = containers_.take_oldest(),
               epoch = task.epoch](const BundleSliceSink&) { grouping_.ingest(bundle, epoch); };
}

void GroupingNode::claim_spill(Task& task) {
  Grouping::Spill spill = grouping_.begin_spill();
  task.epoch = *spill_holds_.insert(spill.hold);
  task.work = std::move(spill.work);
}

void GroupingNode::snapshot_state(Snapshot& snapshot) {
  if (closing_ || backlog() > 0) throw std::logic_error("a grouping was frozen with work to do");
  grouping_.snapshot_state(snapshot);
}

void GroupingNode::retire(const Task& task, const Outcome& /*outcome*/, Instant /*now*/) {
  if (task.kind == TaskKind::kClose) {
    --running_closing_tasks_;
    if (closing_->is_large()) --spill_->running_readers;
  } else if (task.kind == TaskKind::kSpill) {
    spill_holds_.erase(spill_holds_.find(task.epoch));
  } else {
    containers_.end_consuming(task.epoch);
  }
}

}  // namespace streambox
