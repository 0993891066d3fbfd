#pragma once

#include <algorithm>

#include "engine/node.h"

namespace streambox {

// A source that is never read: the host gives it rows and watermarks as they arrive.
class ExchangeInputNode final : public Node {
 public:
  Timestamp watermark() const { return watermark_; }
  void raise_watermark(Timestamp watermark) {
    watermark_ = std::clamp(watermark, watermark_, kMaxTimestamp);
  }

  Timestamp advance(Clocks /*upstream*/) override { return watermark_; }
  void retire(const Task& /*task*/, const Outcome& /*outcome*/, Instant /*now*/) override {}

 private:
  Timestamp watermark_ = kMinTimestamp;
};

}  // namespace streambox
