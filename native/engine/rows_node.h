#pragma once

#include "engine/stage_node.h"
#include "rows/row_program.h"

namespace streambox {

// Small enough to be in cache still when the next node reads it, and for all threads' open slabs
// for one edge to be a small part of the budget.
inline size_t max_row_slab_bytes(const Plan& plan) {
  return std::min(size_t{256} << 10, plan.memory_budget_bytes / 32 / plan.threads);
}

// A stage whose tasks the engine runs itself. Its rows never wait for long, and so never spill.
class RowsNode final : public StageNode {
 public:
  RowsNode(SlabAllocator& allocator, const StageSpec& spec, const Plan& plan)
      : StageNode(allocator, spec, {}, plan, nullptr),
        allocator_(allocator),
        slab_bytes_(max_row_slab_bytes(plan)),
        program_(spec.rows.value()) {}

  void claim(Task& task) override {
    StageNode::claim(task);
    task.kind = TaskKind::kRunRows;
    task.run = [this, &task](const PortSink& sink) {
      RowRunner runner(program_, allocator_, slab_bytes_, sink);
      for (const BundleSlice& input : task.inputs) runner.add(input);
      runner.flush();
      return Outcome{};
    };
  }

 private:
  SlabAllocator& allocator_;
  const size_t slab_bytes_;
  const RowProgram program_;
};

}  // namespace streambox
