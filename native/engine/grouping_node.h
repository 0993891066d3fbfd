#pragma once

#include <deque>
#include <memory>
#include <set>

#include "engine/node.h"
#include "engine/plan.h"
#include "operators/grouping.h"
#include "progress/containers.h"

namespace streambox {

// Schedules a Grouping. Bundles of any epoch are ingested in parallel, and beside them one Closing
// at a time fires the windows that no unconsumed epoch can add to.
class GroupingNode final : public OperatorNode {
 public:
  GroupingNode(SlabAllocator& allocator, const GroupingSpec& spec, const Plan& plan,
               SpillArea* spill)
      : grouping_(allocator, spec, plan.threads, plan.key_groups, spill), spill_(spill) {}

  void deposit(Timestamp epoch, Delivery delivery) override;
  Timestamp advance(Clocks upstream) override;
  Hold earliest_hold() const override;

  std::optional<Timestamp> next_epoch() const override;
  void claim(Task& task) override;
  void retire(const Task& task, const Outcome& outcome, Instant now) override;
  uint64_t late_rows() const override { return grouping_.late_rows(); }

  std::optional<Timestamp> coldest() const override { return grouping_.coldest(); }
  void claim_spill(Task& task) override;
  bool has_large_results() const override { return closing_ && closing_->is_large(); }

  void snapshot_state(Snapshot& snapshot) override;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& /*thaw*/) override {
    grouping_.restore_state(kind, frame);
  }

  bool is_dram_heavy() const override { return !can_run_closing_work(); }
  size_t backlog() const override { return containers_.unclaimed_count(); }

  // Like claim(), but never a closing task. There must be a backlog.
  void claim_ingest(Task& task);

 private:
  bool can_run_closing_work() const;
  Timestamp closable_until(Timestamp upstream) const;

  Grouping grouping_;
  SpillArea* const spill_;
  Containers<BundleRef> containers_;
  std::unique_ptr<Closing> closing_;
  std::deque<Work> unclaimed_closing_work_;
  size_t running_closing_tasks_ = 0;
  // Windows cannot close while some of their runs are on the way to disk.
  std::multiset<Timestamp> spill_holds_;
};

}  // namespace streambox
