#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "engine/stage_node.h"
#include "memory/memory_policy.h"
#include "rows/row_program.h"

namespace streambox {

// The size of the slabs that row plans write. A slab is small enough to still be in cache when the
// next node reads it, and all threads' open slabs for one edge take a small part of the budget.
inline size_t max_row_slab_bytes(const Plan& plan) {
  return std::min(size_t{256} << 10,
                  MemoryPolicy(plan.memory_budget_bytes).row_slab_bytes(plan.threads));
}

// A stage that is a row plan, so the engine runs its tasks itself. Its rows never wait for long,
// and so they never spill.
class RowsNode final : public StageNode {
 public:
  RowsNode(const StageSpec& spec, const Plan& plan, SlabAllocator& allocator)
      : StageNode(spec, /*side_inputs=*/{}, plan, allocator, /*spill=*/nullptr),
        allocator_(allocator),
        slab_bytes_(max_row_slab_bytes(plan)),
        program_(spec.rows.value()) {}

  std::unique_ptr<Task> claim(const TaskContext& context) override {
    return std::make_unique<RunRowsTask>(context, *this, take_rows(context.memory_node));
  }

 private:
  class RunRowsTask final : public ProcessTask {
   public:
    RunRowsTask(const TaskContext& context, RowsNode& owner, const TakenRows& rows)
        : ProcessTask(context, owner, rows, TaskKind::kRunRows), rows_node_(owner) {}

   private:
    std::optional<Outcome> run(const TaskOutput& output) override {
      RowRunner runner(rows_node_.program_, rows_node_.allocator_, rows_node_.slab_bytes_,
                       output.emit);
      runner.filter_keys(output.key_filter);
      for (const BundleSlice& bundle_slice : inputs()) runner.add(bundle_slice);
      runner.flush();
      return Outcome{};
    }

    const RowsNode& rows_node_;
  };

  SlabAllocator& allocator_;
  const size_t slab_bytes_;
  const RowProgram program_;
};

}  // namespace streambox
