#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "engine/join_progress.h"
#include "engine/node.h"
#include "engine/nodes.h"
#include "engine/plan.h"
#include "operators/grouping.h"
#include "progress/containers.h"

namespace streambox {

// Schedules a Grouping, whose windows fire once. Bundles of any epoch are ingested in parallel. To
// ingest a bundle is to add its rows to their windows. Meanwhile, one WindowFiring at a time
// computes and emits the results of the windows that no unconsumed epoch can add to.
class GroupingNode final : public Node,
                           public Consumer,
                           public Schedulable,
                           public Spillable,
                           public Checkpointed {
 public:
  GroupingNode(const GroupingSpec& spec, const Plan& plan, const NodeServices& services)
      : grouping_(services.allocator, spec, plan.threads, plan.key_groups, services.spill),
        spill_(services.spill),
        // A fragment's rows come through an exchange, which hides the nodes that wrote them.
        join_progress_(plan.is_fragment ? JoinProgress() : JoinProgress(spec.join_sides)),
        holds_earliest_(spec.earliest.has_value()) {}

  Timestamp advance(Timestamp input_watermark) override;
  Hold earliest_hold() const override;
  Dropped dropped() const override { return {.late_rows = grouping_.late_rows()}; }

  void deposit(Timestamp epoch, RoutedInput input) override;
  void note_finished(NodeId producer) override { join_progress_.note_finished(producer); }

  Readiness readiness() const override;
  std::unique_ptr<Task> claim(const TaskContext& context) override;

  std::optional<Timestamp> latest_next_use() const override { return grouping_.latest_next_use(); }
  std::unique_ptr<Task> claim_spill(const TaskContext& context) override;

  void snapshot_state(Snapshot& snapshot) override;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& /*context*/) override {
    grouping_.restore_state(kind, frame);
  }

  // Whether this is a join that will filter its rows by the keys of a side, but has no filter yet.
  bool awaits_filter() const {
    return join_progress_.is_waiting() || filter_work_ || is_making_filter_;
  }
  // That filter, or null. This alone may be called without the engine's lock.
  std::shared_ptr<const ResidentKeyFilter> join_filter() const { return grouping_.join_filter(); }

  // How many bundles are waiting to be ingested.
  size_t backlog() const { return containers_.unclaimed_count(); }
  // Returns a task that ingests a waiting bundle, even if windows are ready to fire. Requires that
  // backlog() is not 0.
  std::unique_ptr<Task> claim_ingest(const TaskContext& context);

 private:
  class IngestTask;
  class CloseTask;
  class FilterTask;

  struct WaitingBundle {
    BundleRef bundle;
    JoinProgress::BundleNumber number;
  };

  bool can_run_firing_work() const;
  Timestamp firing_epoch() const { return std::max(firing_->hold(), min_firing_epoch_); }
  Timestamp closable_until(Timestamp input_watermark) const;

  Grouping grouping_;
  SpillArea* const spill_;
  JoinProgress join_progress_;
  // The work of making a filter of the keys of a join's complete side, until a task claims it.
  Work filter_work_;
  bool is_making_filter_ = false;
  Containers<WaitingBundle> containers_;
  std::unique_ptr<WindowFiring> firing_;
  std::deque<Work> unclaimed_firing_work_;
  size_t running_firing_tasks_ = 0;
  // A hold for earliest timestamps may be behind the node's output watermark, which is where the
  // results then join their consumers. Firing must not be more urgent than consuming those results,
  // so this follows that watermark.
  const bool holds_earliest_;
  Timestamp min_firing_epoch_ = kMinTimestamp;
  // The watermark hold of each running spill. Windows cannot close while some of their sorted runs
  // are on the way to disk.
  std::multiset<Timestamp> spill_holds_;
};

}  // namespace streambox
