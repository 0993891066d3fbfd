#pragma once

#include <algorithm>
#include <stdexcept>

#include "engine/node.h"
#include "engine/plan.h"
#include "operators/side_input_store.h"

namespace streambox {

// Collects a side input. Filing a bundle is so little work that it needs no task.
class ViewNode final : public OperatorNode {
 public:
  explicit ViewNode(const ViewSpec& spec) : store_(spec.windowing) {}

  void deposit(Timestamp epoch, Parcel parcel) override { store_.add(parcel.bundle, epoch); }

  Timestamp advance(Timestamp upstream_watermark) override {
    watermark_ = upstream_watermark;
    return kMaxTimestamp;
  }

  Timestamp watermark() const { return watermark_; }
  bool is_readable(Timestamp window_max_timestamp) const {
    return store_.windowing().is_closed(window_max_timestamp, watermark_);
  }

  SideInputStore& store() { return store_; }
  uint64_t late_rows() const override { return store_.late_rows(); }

  size_t backlog() const override { return 0; }
  std::optional<Timestamp> next_epoch() const override { return std::nullopt; }
  void claim(Task&) override { throw std::logic_error("a view has no tasks"); }
  void retire(const Task&, const Outcome&, Instant) override {
    throw std::logic_error("a view has no tasks");
  }

 private:
  SideInputStore store_;
  Timestamp watermark_ = kMinTimestamp;
};

}  // namespace streambox
