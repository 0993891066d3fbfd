#pragma once

#include <deque>
#include <memory>

#include "engine/node.h"
#include "engine/plan.h"
#include "operators/grouping.h"
#include "progress/containers.h"

namespace streambox {

// Schedules a Grouping. Bundles of any epoch are ingested in parallel, and beside them one Closing
// at a time fires the windows that no unconsumed epoch can add to.
class GroupingNode final : public OperatorNode {
 public:
  GroupingNode(SlabAllocator& allocator, const GroupingSpec& spec, const Plan& plan)
      : grouping_(allocator, spec, plan.threads, plan.key_groups) {}

  void deposit(Timestamp epoch, Delivery delivery) override;
  Timestamp advance(Clocks upstream) override;

  std::optional<Timestamp> next_epoch() const override;
  void claim(Task& task) override;
  void retire(const Task& task, const Outcome& outcome, Instant now) override;
  uint64_t late_rows() const override { return grouping_.late_rows(); }

  // How many bundles are waiting to be ingested.
  size_t backlog() const { return containers_.unclaimed_count(); }

  // Like claim(), but never a closing task. There must be a backlog.
  void claim_ingest(Task& task);

 private:
  Grouping grouping_;
  Containers<BundleRef> containers_;
  std::unique_ptr<Closing> closing_;
  std::deque<Work> unclaimed_closing_work_;
  size_t running_closing_tasks_ = 0;
};

}  // namespace streambox
