#pragma once

#include "engine/node.h"
#include "engine/plan.h"
#include "engine/splits.h"

namespace streambox {

// A node that is nothing but splits.
class SourceNode final : public Node {
 public:
  explicit SourceNode(const SourceSpec& spec)
      : splits_(spec.bounded ? Splits::Origin::kBoundedSource : Splits::Origin::kUnboundedSource) {}

  Timestamp advance(Clocks /*upstream*/) override { return splits_.watermark(); }
  void retire(const Task& task, const Outcome& outcome, Instant now) override {
    splits_.retire(task, outcome, now);
  }
  Splits* splits() override { return &splits_; }

 private:
  Splits splits_;
};

}  // namespace streambox
