#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "engine/keyed_node.h"
#include "engine/side_inputs.h"
#include "log/job_log.h"
#include "operators/stateful_shard.h"

namespace streambox {

// A stage with user state and timers. The host runs its tasks, and each task is lent one
// StatefulShard.
class StatefulNode final : public KeyedNode, public SideInputReader, public Drainable {
 public:
  StatefulNode(const StateRules& rules, SideInputs side_inputs, const Plan& plan,
               const NodeServices& services, LogSink log);

  bool has_passed_on(RowMarker& marker) override;
  Dropped dropped() const override;

  const SideInputs& side_inputs() const override { return side_inputs_; }
  bool awaits(size_t side_input) const override {
    return has_queued_rows() && side_inputs_.blocks_everything(side_input);
  }

  void note_drain(Timestamp frontier) override;

 private:
  class WorkItemsTask;

  std::unique_ptr<Task> make_task(Assignment assignment) override;
  ShardStatus status_of(uint32_t shard) const override;
  ShardMemory& memory_of(uint32_t shard) override { return shard_states_[shard].memory(); }
  Hold::Kind kind_of_holds() const override { return Hold::Kind::kTimer; }
  bool awaits_side_input() const override { return side_inputs_.any_blocks_everything(); }
  // The stage starts no task during an unaligned barrier. User code may be slow, so the snapshot
  // stores the queued rows and due timers instead.
  bool runs_while_paused() const override { return false; }
  void note_task_ended(uint32_t shard) override;

  const SideInputs side_inputs_;
  const LogSink log_;
  const bool is_bounded_;
  const bool sorts_by_time_;
  const bool has_test_stream_;
  // How far the sources had been read when the job began to drain.
  std::optional<Timestamp> drained_at_;
  // The timers that each shard had dropped by the end of its last task.
  std::vector<StatefulShard::DroppedTimers> dropped_;
  StatefulShard::DroppedTimers all_dropped_;
  std::deque<StatefulShard> shard_states_;
};

}  // namespace streambox
