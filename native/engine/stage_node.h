#pragma once

#include <deque>
#include <map>
#include <optional>

#include "engine/deferred_records.h"
#include "engine/node.h"
#include "engine/side_inputs.h"
#include "engine/splits.h"
#include "operators/keyed_rows.h"
#include "progress/containers.h"

namespace streambox {

// Queues the input of a stage that the host runs, and shares it out among tasks. If the stage must
// keep an order, its input is in lanes, and each lane has one task at a time.
class StageNode : public OperatorNode {
 public:
  StageNode(SlabAllocator& allocator, const StageSpec& spec, SideInputs side_inputs,
            const Plan& plan, SpillArea* spill);

  bool needs_addressing() const override { return order_ == StageSpec::Order::kByKey; }
  void address(Delivery& delivery) const override;
  void deposit(Timestamp epoch, Delivery delivery) override;
  Timestamp advance(Clocks upstream) override;
  Hold earliest_hold() const override;
  Load load() const override;
  std::optional<Timestamp> next_epoch() const override;
  void claim(Task& task) override;
  void retire(const Task& task, const Outcome& outcome, Instant now) override;

  std::optional<Timestamp> coldest() const override;
  void claim_spill(Task& task) override { task.work = store_.begin_spill(); }

  void snapshot_state(Snapshot& snapshot) override;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) override;
  void note_checkpoint() override;
  size_t unstable_bytes() const override { return unstable_bytes_; }

  Splits* splits() override { return residuals_ ? &*residuals_ : nullptr; }
  const SideInputs* side_inputs() const override { return &side_inputs_; }
  bool awaits(size_t side_input) const override;

  void defer(const Task& task, BundleRef bundle, SideInputs::Awaited awaited) {
    deferred_.add(task, std::move(bundle), awaited);
  }

 private:
  struct Lane {
    Containers<BundleSliceStore::Handle> containers;
    bool busy = false;
  };
  struct Unstable {
    Timestamp epoch;
    uint64_t lane;
    BundleSliceStore::Handle rows;
  };
  using Lanes = std::map<uint64_t, Lane>;

  bool is_ordered() const { return order_ != StageSpec::Order::kAny; }
  bool defer_if_none_can_run(Timestamp epoch, const BundleSlice& bundle_slice);
  Lane& make_room(uint64_t lane, const BundleSliceStore::Handle& rows);
  std::vector<BundleSliceStore::Handle> take_rows(Containers<BundleSliceStore::Handle>& queue,
                                                  const Task& task);
  Lanes::const_iterator most_urgent_lane() const;
  bool may_have_few_slow_rows() const;
  size_t rows_per_task() const;

  SlabAllocator& allocator_;
  const uint32_t threads_;
  const StageSpec::Order order_;
  const Sharding sharding_;
  const SideInputs side_inputs_;
  // Before all that has its handles.
  BundleSliceStore store_;
  DeferredRecords deferred_;
  std::optional<Splits> residuals_;
  Lanes lanes_;
  const size_t max_task_rows_;
  const bool needs_stable_input_;
  // In order of arrival. The first few were in the last snapshot.
  std::deque<Unstable> unstable_;
  size_t frozen_unstable_ = 0;
  size_t unstable_bytes_ = 0;
  Timestamp unstable_hold_ = kMaxTimestamp;
  size_t unclaimed_rows_ = 0;
  // The most rows queued since the queue was last empty.
  size_t peak_unclaimed_rows_ = 0;
  // From the last task; zero until one has run.
  double rows_per_second_ = 0;
};

}  // namespace streambox
