#pragma once

#include <memory>
#include <vector>

#include "engine/keyed_node.h"
#include "operators/timeline_shard.h"

namespace streambox {

// Runs a TimelineShard for each shard.
class TimelineNode final : public KeyedNode {
 public:
  TimelineNode(SlabAllocator& allocator, const TimelinesSpec& spec, const Plan& plan,
               SpillArea* spill)
      : KeyedNode(allocator, {}, spec.bounded, plan, spill) {
    for (uint32_t shard = 0; shard < shard_count(); ++shard) {
      shards_.push_back(TimelineShard::make(allocator, spec, spilling()));
    }
  }

 private:
  void assign(Task& task, Batch batch) override {
    task.kind = TaskKind::kIngest;
    task.work = [&shard = *shards_[task.split], batch = std::move(batch)](
                    const BundleSliceSink& results) { shard.process(batch, results); };
  }

  Status status_of(uint32_t shard) const override {
    return {shards_[shard]->next_timers(), shards_[shard]->late_rows()};
  }

  ShardMemory& memory_of(uint32_t shard) override { return shards_[shard]->memory(); }

  std::vector<std::unique_ptr<TimelineShard>> shards_;
};

}  // namespace streambox
