#pragma once

#include <memory>

#include "engine/splits.h"
#include "engine/stage_node.h"

namespace streambox {

// A stage that runs a splittable DoFn. New elements are queued as in any stage. The residuals that
// its tasks hand back are scheduled like a source's splits, and each holds the stage's watermark.
class SplittableNode final : public StageNode, public SplitReader {
 public:
  using StageNode::StageNode;

  Timestamp advance(Timestamp input_watermark) override;
  std::unique_ptr<Task> claim(const TaskContext& context) override;

  Splits& splits() override { return residuals_; }
  std::unique_ptr<Task> claim_split(const TaskContext& context,
                                    const Splits::Candidate& candidate) override;

  void snapshot_state(Snapshot& snapshot) override;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& context) override;

 private:
  class NewElementsTask;
  class ResumeTask;

  Splits residuals_{Splits::Kind::kResiduals};
};

}  // namespace streambox
