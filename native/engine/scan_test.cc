// A scan makes very many rows from each of its input's, so it must yield to a slow stage after it.
//
// The tests play the host, using test_snapshots.h. Node 0 is a source of scan ranges, node 1 is the
// scan, and node 2 is a stage of the host's that keeps its input's order.

#include <array>

#include "engine/test_snapshots.h"

namespace streambox {
namespace {

constexpr size_t kRowsPerRange = 4 * kMaxBatchRows;

// Gives kRowsPerRange rows, which have no columns, for each row of the input.
class EmptyRowsInput final : public RowInput {
 public:
  std::unique_ptr<BatchReader> open(SlabAllocator& /*allocator*/) const override {
    return std::make_unique<Reader>();
  }

 private:
  class Reader final : public BatchReader, public ColumnBatch {
   public:
    void read(const BundleSlice& ranges, const BatchSink& sink) override {
      for (size_t rows = 0; rows < ranges.rows.size() * kRowsPerRange; rows += size()) sink(*this);
    }

    size_t size() const override { return kMaxBatchRows; }
    const Window& window() const override { return window_; }
    std::string_view pane() const override { return {}; }
    ColumnVector column(size_t /*index*/, Selection /*rows*/, ScratchArena& /*arena*/) override {
      return {};
    }
    const Timestamp* timestamps(Selection /*rows*/, ScratchArena& /*arena*/) override {
      return timestamps_.data();
    }

   private:
    const Window window_ = Window::global();
    const std::array<Timestamp, kMaxBatchRows> timestamps_{};
  };
};

class Scans : public Snapshots {
 protected:
  // These ranges' rows take several times kSmallBudget.
  static constexpr size_t kRanges = 100;

  Scans() {
    on_process = [this](const Task& task) {
      for (const BundleSlice& input : task.inputs()) results += input.rows.size();
    };
  }

  static std::vector<NodeSpec> scan_nodes() {
    const RowPlan scan{
        .input = [](const InputRequest&) { return std::make_unique<EmptyRowsInput>(); },
        .branches = {BranchSpec{}},
        .is_scan = true};
    constexpr StageSpec::Order kOrder = StageSpec::Order::kByProducer;
    return {source(),
            {"scan", {{0, 0}}, StageSpec{.order = kOrder, .rows = scan, .max_task_rows = 1}},
            {"slow", {{1, 0}}, StageSpec{.order = kOrder}}};
  }

  size_t results = 0;
};

TEST_F(Scans, ThatAreLargerThanTheBudgetAlignTheBarrierAgain) {
  open(scan_nodes(), kSmallBudget, /*threads=*/1);
  read(std::vector(kRanges, Element{}));
  const Task& slow = until(TaskKind::kProcess);
  on_process(slow);
  engine->checkpoints().request_snapshot(/*flags=*/0);
  engine->advise(slow.id);
  clock += std::chrono::seconds(1);
  finish(slow);
  store_next();
  EXPECT_LT(store.total_bytes(), kSmallBudget / 2);

  open(scan_nodes(), kSmallBudget, /*threads=*/1);
  read({}, kMaxTimestamp);
  store_next();
  EXPECT_EQ(results, kRanges * kRowsPerRange);
}

// This job cannot spill.
TEST_F(Scans, WaitForAnOrderedStageThatIsBusy) {
  start(scan_nodes(), /*threads=*/2, /*budget=*/4 * kSmallBudget);
  split({1});
  read(std::vector(kRanges, Element{}));
  const Task& slow = until(TaskKind::kProcess);
  while (const Task* other = engine->next().task) ASSERT_EQ(other->kind, TaskKind::kReadSplit);
  for (const Task* task = &slow; task != nullptr; task = engine->next().task) {
    on_process(*task);
    finish(*task);
  }
  EXPECT_EQ(results, kRanges * kRowsPerRange);
}

}  // namespace
}  // namespace streambox
