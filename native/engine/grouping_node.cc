#include "engine/grouping_node.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/spill_task.h"

namespace streambox {

// Adds one bundle to its windows.
class GroupingNode::IngestTask final : public Task {
 public:
  IngestTask(const TaskContext& context, GroupingNode& owner, Timestamp bundle_epoch,
             WaitingBundle waiting)
      : Task(TaskKind::kIngest, context, bundle_epoch),
        owner_(owner),
        bundle_(std::move(waiting.bundle)),
        bundle_number_(waiting.number) {
    urgency = owner_.grouping_.urgency_of(*bundle_, context.frontier);
  }

 private:
  std::optional<Outcome> run(const TaskOutput& /*output*/) override {
    owner_.grouping_.ingest(bundle_, epoch);
    return Outcome{};
  }

  void retire(const Outcome& /*outcome*/, Instant /*now*/) override {
    owner_.containers_.end_consuming(epoch);
    owner_.join_progress_.note_ingested(bundle_number_);
  }

  GroupingNode& owner_;
  const BundleRef bundle_;
  const JoinProgress::BundleNumber bundle_number_;
};

// Makes a filter of the keys of a join's complete side. It emits nothing, and so holds nothing.
class GroupingNode::FilterTask final : public Task {
 public:
  FilterTask(const TaskContext& context, GroupingNode& owner)
      : Task(TaskKind::kIngest, context),
        owner_(owner),
        work_(std::exchange(owner.filter_work_, {})) {
    owner_.is_making_filter_ = true;
  }

 private:
  std::optional<Outcome> run(const TaskOutput& output) override {
    work_(output.results);
    return Outcome{};
  }

  void retire(const Outcome& /*outcome*/, Instant /*now*/) override {
    owner_.is_making_filter_ = false;
  }

  GroupingNode& owner_;
  const Work work_;
};

// Does one piece of the current phase of the node's firing. A firing computes and emits the results
// of the windows that have closed, in phases whose pieces run in parallel.
class GroupingNode::CloseTask final : public Task {
 public:
  CloseTask(const TaskContext& context, GroupingNode& owner, Work work)
      : Task(TaskKind::kClose, context, owner.firing_epoch()),
        owner_(owner),
        work_(std::move(work)) {
    urgency = Urgency::kUrgent;
    if (owner_.firing_->is_ordered()) ordering_key = 0;
    ++owner_.running_firing_tasks_;
    if (owner_.firing_->is_large()) ++owner_.spill_->running_readers;
  }

 private:
  std::optional<Outcome> run(const TaskOutput& output) override {
    work_(output.results);
    return Outcome{};
  }

  void retire(const Outcome& /*outcome*/, Instant /*now*/) override {
    --owner_.running_firing_tasks_;
    if (owner_.firing_->is_large()) --owner_.spill_->running_readers;
  }

  GroupingNode& owner_;
  const Work work_;
};

void GroupingNode::deposit(Timestamp epoch, RoutedInput input) {
  containers_.deposit(epoch, {std::move(input.bundle_slice.bundle), join_progress_.note_arrival()});
}

// A node that is paused for an unaligned snapshot finishes its firing but begins no other. The
// results of overlapping windows can be far larger than their state, so the snapshot should store
// the state.
Timestamp GroupingNode::advance(Timestamp input_watermark) {
  if (const std::optional<size_t> side = join_progress_.complete_side()) {
    join_progress_.forget();
    if (input_watermark < kMaxTimestamp && !firing_ && spill_holds_.empty()) {
      filter_work_ = grouping_.begin_filtering_by(*side);
    }
  }
  if (input_watermark == kMaxTimestamp) filter_work_ = nullptr;
  while (unclaimed_firing_work_.empty() && running_firing_tasks_ == 0) {
    if (!firing_ && !is_paused()) firing_ = grouping_.close(closable_until(input_watermark));
    if (!firing_) break;
    for (Work& work : firing_->next_phase()) unclaimed_firing_work_.push_back(std::move(work));
    if (unclaimed_firing_work_.empty()) firing_.reset();
  }
  const Timestamp hold = earliest_hold().time;
  if (holds_earliest_) {
    min_firing_epoch_ = std::max(min_firing_epoch_, std::min(input_watermark, hold));
  }
  return hold;
}

Hold GroupingNode::earliest_hold() const {
  const Timestamp windows = std::min(grouping_.hold(), firing_ ? firing_->hold() : kMaxTimestamp);
  if (containers_.hold() < windows) return {Hold::Kind::kBundle, containers_.hold()};
  return windows < kMaxTimestamp ? Hold{Hold::Kind::kWindow, windows} : Hold{};
}

// Windows may close only up to the earliest epoch that is still to be ingested, and not while some
// of their rows are on the way to disk.
Timestamp GroupingNode::closable_until(Timestamp input_watermark) const {
  return std::min({input_watermark, containers_.hold(),
                   spill_holds_.empty() ? kMaxTimestamp : *spill_holds_.begin()});
}

bool GroupingNode::can_run_firing_work() const {
  return !unclaimed_firing_work_.empty() &&
         (!firing_->is_large() || spill_->running_readers < spill_->policy().max_readers);
}

// Firing comes first, because its windows ended before any epoch that is still to be ingested
// began. A firing is large if a window has spilled or is larger than one spill task would write.
// The node's readiness is then volatile (not cached), because all groupings share one limit on the
// tasks that read from disk.
Readiness GroupingNode::readiness() const {
  const bool is_large = firing_ && firing_->is_large();
  Readiness readiness{.has_large_results = is_large, .is_volatile = is_large};
  if (filter_work_) {
    readiness.next_epoch = kMinTimestamp;
  } else if (can_run_firing_work()) {
    readiness.next_epoch = firing_epoch();
  } else if (backlog() > 0) {
    readiness.next_epoch = containers_.oldest_epoch();
    readiness.is_dram_heavy = true;
  }
  return readiness;
}

std::unique_ptr<Task> GroupingNode::claim(const TaskContext& context) {
  if (filter_work_) return std::make_unique<FilterTask>(context, *this);
  if (!can_run_firing_work()) return claim_ingest(context);
  Work work = std::move(unclaimed_firing_work_.front());
  unclaimed_firing_work_.pop_front();
  return std::make_unique<CloseTask>(context, *this, std::move(work));
}

std::unique_ptr<Task> GroupingNode::claim_ingest(const TaskContext& context) {
  const Timestamp epoch = containers_.oldest_epoch();
  // This holds the watermark at the epoch until the task retires.
  containers_.begin_consuming(epoch);
  // Within the epoch, a bundle on the claiming thread's NUMA node is taken first.
  containers_.prefer([&](const WaitingBundle& waiting) {
    return waiting.bundle->memory_node() == context.memory_node;
  });
  return std::make_unique<IngestTask>(context, *this, epoch, containers_.take_oldest());
}

std::unique_ptr<Task> GroupingNode::claim_spill(const TaskContext& context) {
  Grouping::Spill spill = grouping_.begin_spill();
  const auto hold = spill_holds_.insert(spill.hold);
  return std::make_unique<SpillTask>(
      context, std::move(spill.work), [this, hold] { spill_holds_.erase(hold); }, spill.hold);
}

void GroupingNode::snapshot_state(Snapshot& snapshot) {
  if (firing_ || backlog() > 0) {
    throw std::logic_error("a grouping still had work to do when its snapshot was taken");
  }
  grouping_.snapshot_state(snapshot);
}

}  // namespace streambox
