#pragma once

#include <stdexcept>

#include "engine/node.h"
#include "engine/plan.h"
#include "operators/side_input_store.h"

namespace streambox {

// Collects a side input. Filing a bundle is so little work that only spilling needs a task.
class ViewNode final : public OperatorNode {
 public:
  ViewNode(SlabAllocator& allocator, const ViewSpec& spec, SpillArea* spill)
      : allocator_(allocator), store_(spec.windowing, spec.contents), spill_(spill) {}

  void deposit(Timestamp epoch, Delivery delivery) override {
    store_.add(delivery.bundle_slice, epoch);
  }

  Timestamp advance(Clocks upstream) override {
    watermark_ = upstream.watermark;
    return kMaxTimestamp;
  }

  Timestamp watermark() const { return watermark_; }
  bool is_closed(Timestamp window_max_timestamp) const {
    return store_.windowing().is_closed(window_max_timestamp, watermark_);
  }
  bool is_readable(const Window& window) const {
    return is_closed(window.max_timestamp) || store_.version(window) > 0;
  }

  // Only late records can need those windows now, and none can once that is the end of time.
  void expire_windows_ending_before(Timestamp timestamp) {
    if (timestamp == kMaxTimestamp) return store_.clear();
    store_.expire_windows_ending_before(timestamp,
                                        allocator_.budget_bytes() / kExpiredBudgetDivisor);
  }

  SideInputStore& store() { return store_; }
  uint64_t late_rows() const override { return store_.late_rows(); }

  std::optional<Timestamp> next_epoch() const override { return std::nullopt; }
  void claim(Task&) override { throw std::logic_error("a view has no tasks but spills"); }

  std::optional<Timestamp> coldest() const override {
    if (spilling_ || store_.held_bytes() < spill_->policy().min_batch_bytes) return std::nullopt;
    return store_.last_window_end();
  }

  void claim_spill(Task& task) override {
    spilling_ = store_.begin_spill(spill_->policy().max_batch_bytes);
    task.work = [this](const BundleSliceSink&) { spilling_->write(*spill_); };
  }

  void retire(const Task&, const Outcome&, Instant) override {
    store_.end_spill(*spilling_);
    spilling_.reset();
  }

  void snapshot_state(Snapshot& snapshot) override { store_.snapshot_state(snapshot); }
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) override {
    if (kind != FrameKind::kViewValues) return Node::restore_state(kind, frame, restore);
    store_.restore_state(allocator_, frame);
  }

 private:
  static constexpr size_t kExpiredBudgetDivisor = 8;

  SlabAllocator& allocator_;
  SideInputStore store_;
  SpillArea* const spill_;
  std::optional<SideInputStore::Spill> spilling_;
  Timestamp watermark_ = kMinTimestamp;
};

}  // namespace streambox
