#pragma once

#include <algorithm>

#include "engine/node.h"

namespace streambox {

// A source that is never read: the host gives it rows and watermarks as they arrive from the
// cluster's other subtasks.
class ExchangeInputNode final : public Node {
 public:
  Timestamp watermark() const { return watermark_; }
  void raise_watermark(Timestamp watermark) {
    watermark_ = std::clamp(watermark, watermark_, kMaxTimestamp);
  }

  Timestamp advance(Timestamp /*input_watermark*/) override { return watermark_; }

 private:
  Timestamp watermark_ = kMinTimestamp;
};

}  // namespace streambox
