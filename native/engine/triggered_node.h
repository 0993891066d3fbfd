#pragma once

#include <deque>
#include <memory>

#include "engine/keyed_node.h"
#include "operators/triggered_grouping.h"

namespace streambox {

// A grouping whose windows merge or fire more than once. It runs a TriggeredGrouping for each
// shard. Merging custom windows, or a CombineFn's accumulators, needs user code, so each such merge
// request becomes a task for the host.
class TriggeredNode final : public KeyedNode {
 public:
  TriggeredNode(const TriggeredSpec& spec, const Plan& plan, const NodeServices& services);

  bool has_passed_on(RowMarker& marker) override;

 private:
  class MergeTask;
  class MergeWindowsTask;
  class MergeAccumulatorsTask;

  std::unique_ptr<Task> make_task(Assignment assignment) override;
  ShardStatus status_of(uint32_t shard) const override;
  ShardMemory& memory_of(uint32_t shard) override { return groupings_[shard].memory(); }
  // During an unaligned barrier the node runs only until its queued rows have been taken. The panes
  // that are due can fire after the snapshot.
  bool runs_while_paused() const override { return has_queued_rows(); }

  const Windowing windowing_;
  const bool merges_;
  const bool host_merges_;
  // By shard.
  std::deque<TriggeredGrouping> groupings_;
};

}  // namespace streambox
