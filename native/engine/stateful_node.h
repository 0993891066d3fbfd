#pragma once

#include <algorithm>
#include <deque>

#include "engine/keyed_node.h"
#include "engine/side_inputs.h"
#include "log/job_log.h"
#include "operators/stateful_shard.h"

namespace streambox {

// A stage with state and timers. Its tasks are the host's, each lent one StatefulShard.
class StatefulNode final : public KeyedNode {
 public:
  StatefulNode(SlabAllocator& allocator, const StateRules& rules, SideInputs side_inputs,
               const Plan& plan, SpillArea* spill, LogSink log)
      : KeyedNode(allocator, rules.windowing, rules.bounded, plan, spill),
        side_inputs_(std::move(side_inputs)),
        log_(std::move(log)),
        is_bounded_(rules.bounded),
        sorts_by_time_(rules.sorts_by_time),
        has_test_stream_(std::ranges::any_of(plan.nodes, &NodeSpec::has_test_stream)),
        dropped_(shard_count()) {
    for (uint32_t shard = 0; shard < shard_count(); ++shard) {
      shards_.emplace_back(allocator, rules, spilling());
    }
  }

  const SideInputs* side_inputs() const override { return &side_inputs_; }
  bool awaits(size_t side_input) const override {
    return has_queued_rows() && side_inputs_.blocks_everything(side_input);
  }

  // A DoFn may move its timer's hold past rows that it still buffers, so the watermark is not
  // enough.
  bool has_passed_on(RowMarker& marker) override {
    const bool is_past_holds = KeyedNode::has_passed_on(marker);
    // Rows that wait to be sorted have yet to join a generation.
    if (sorts_by_time_ && !is_past_holds) return false;
    return has_fired(marker) && is_past_holds;
  }

  void note_drain(Timestamp frontier) override {
    if (drained_at_) return;
    drained_at_ = is_bounded_ || frontier > kEndOfGlobalWindow ? kMaxTimestamp : frontier;
  }

  uint64_t dropped_timers() const override { return all_dropped_.looping + all_dropped_.expired; }

 private:
  Hold::Kind kind_of_holds() const override { return Hold::Kind::kTimer; }
  bool is_blocked() const override { return side_inputs_.any_blocks_everything(); }

  void assign(Task& task, Batch batch) override {
    StatefulShard& shard = shards_[task.split];
    shard.unfired_panes().begin(generation());
    task.kind = TaskKind::kProcess;
    task.state = &shard;
    const StatefulShard::JobState job{task.started, has_test_stream_, drained_at_};
    task.prepare = [&shard, batch = std::move(batch), job](Task& self, const BundleSliceSink&) {
      StatefulShard::WorkItems work_items = shard.begin(batch, job);
      self.work_items = std::move(work_items.headers);
      self.inputs = std::move(work_items.records);
    };
    task.work = [&shard, &task](const BundleSliceSink&) {
      if (task.unprocessed > 0) shard.take_back({task.work_items, task.inputs}, task.unprocessed);
      shard.end();
    };
  }

  Status status_of(uint32_t shard) const override {
    const StatefulShard& state = shards_[shard];
    return {.next_timers = state.next_timers(),
            .late_rows = state.late_rows(),
            .holding_timer = std::string(state.holding_timer()),
            .oldest_unfired_generation = state.unfired_panes().oldest()};
  }

  ShardMemory& memory_of(uint32_t shard) override { return shards_[shard].memory(); }

  // Counts dropped timers. Each cause is logged once.
  void note_task_ended(uint32_t shard) override {
    const StatefulShard::DroppedTimers now = shards_[shard].dropped_timers();
    const StatefulShard::DroppedTimers before = std::exchange(dropped_[shard], now);
    if (all_dropped_.looping == 0 && now.looping > 0) {
      log_(
          LogLevel::kWarning,
          "a timer was dropped so that the job can end. It kept setting itself after the input had "
          "ended, and its state was not shrinking. The counter droppedTimers has the total");
    }
    if (all_dropped_.expired == 0 && now.expired > 0) {
      log_(LogLevel::kInfo,
           "a timer was dropped because its window expired before it was due, as Beam's model "
           "requires. The counter droppedTimers has the total");
    }
    all_dropped_.looping += now.looping - before.looping;
    all_dropped_.expired += now.expired - before.expired;
  }

  const SideInputs side_inputs_;
  const LogSink log_;
  const bool is_bounded_;
  const bool sorts_by_time_;
  const bool has_test_stream_;
  std::optional<Timestamp> drained_at_;
  // By shard, as of its last task.
  std::vector<StatefulShard::DroppedTimers> dropped_;
  StatefulShard::DroppedTimers all_dropped_;
  std::deque<StatefulShard> shards_;
};

}  // namespace streambox
