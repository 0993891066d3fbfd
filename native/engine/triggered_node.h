#pragma once

#include <deque>

#include "engine/keyed_node.h"
#include "operators/triggered_grouping.h"

namespace streambox {

// Runs a TriggeredGrouping for each shard, and takes its questions to the host.
class TriggeredNode final : public KeyedNode {
 public:
  TriggeredNode(SlabAllocator& allocator, const TriggeredSpec& spec, const Plan& plan,
                SpillArea* spill)
      : KeyedNode(allocator, spec.windowing, spec.bounded, plan, spill),
        windowing_(spec.windowing),
        merges_(spec.merging != TriggeredSpec::Merging::kNone),
        host_merges_(spec.merging == TriggeredSpec::Merging::kByHost) {
    for (uint32_t shard = 0; shard < shard_count(); ++shard) {
      shards_.emplace_back(allocator, spec, spilling());
    }
  }

  // Panes may fire long before their windows end, so the watermark does not tell.
  bool has_passed_on(RowMarker& marker) override {
    // A shard that has spilled has lost count, but it too is done once those windows have gone.
    return has_fired(marker, merges_ ? kMaxTimestamp - 1 : windowing_.expiry(marker.latest_hold));
  }

  bool has_only_panes_to_fire() const override { return !has_queued_rows(); }

 private:
  static BundleSliceSink inputs_of(Task& task) {
    return [&task](BundleSlice bundle_slice) { task.inputs.push_back(std::move(bundle_slice)); };
  }

  void assign(Task& task, Batch batch) override {
    TriggeredGrouping& shard = shards_[task.split];
    shard.unfired_panes().begin(generation());
    if (shard.needs_accumulator_merge()) {
      task.kind = TaskKind::kMergeAccumulators;
      task.prepare = [&shard](Task& self, const BundleSliceSink&) {
        shard.request_accumulator_merges(inputs_of(self));
      };
      task.work = [&shard, &task](const BundleSliceSink&) {
        shard.replace_accumulators(task.answers);
      };
    } else if (host_merges_) {
      task.kind = TaskKind::kMergeWindows;
      task.prepare = [&shard, batch = std::move(batch)](Task& self,
                                                        const BundleSliceSink& results) {
        shard.process(batch, results);
        shard.request_window_merges(inputs_of(self));
      };
      task.work = [&shard, &task](const BundleSliceSink& results) {
        shard.merge_windows(task.answers, results);
      };
    } else {
      task.kind = TaskKind::kIngest;
      task.work = [&shard, batch = std::move(batch)](const BundleSliceSink& results) {
        shard.process(batch, results);
      };
    }
  }

  Status status_of(uint32_t shard) const override {
    const TriggeredGrouping& grouping = shards_[shard];
    return {.next_timers = grouping.next_timers(),
            .late_rows = grouping.late_rows(),
            .has_follow_up = grouping.needs_accumulator_merge(),
            // Rows that are aside have yet to join a generation.
            .oldest_unfired_generation =
                grouping.has_deferred_rows() ? 0 : grouping.unfired_panes().oldest()};
  }

  ShardMemory& memory_of(uint32_t shard) override { return shards_[shard].memory(); }

  const Windowing windowing_;
  const bool merges_;
  const bool host_merges_;
  std::deque<TriggeredGrouping> shards_;
};

}  // namespace streambox
