#include <set>

#include "engine/test_snapshots.h"
#include "rows/testing/expressions.h"

namespace streambox {
namespace {

// Nodes 0 and 1 are bounded sources, which are the sides of a join. Node 2 groups their rows, node
// 3 gives the key of each result, and node 4 is the host's.
class Joins : public TestEngine {
 protected:
  static constexpr NodeId kGrouping = 2;

  void start_join(bool is_second_side_optional = false) {
    const Schema key{{Field{"key", FieldType::kInt64}}};
    const JoinSpec join{key, {{}, {.is_optional = is_second_side_optional}}};
    StageSpec joining{.join = join};
    joining.rows = RowPlan{.values = join.joined_fields(), .keys = key};
    joining.rows->branches.push_back(
        {.value = {Expression{FieldType::kInt64, false, Expression::ColumnRef{0}}}});
    GroupingSpec groups{.join_sides = {{false, {0}}, {is_second_side_optional, {1}}}};
    start({source(/*bounded=*/true),
           source(/*bounded=*/true),
           {"group", {{0, 0}, {1, 0}}, groups},
           {"join", {{kGrouping, 0}}, joining},
           stage(3)},
          /*threads=*/2);
  }

  void split_with_sizes(uint64_t first_bytes, uint64_t second_bytes) {
    const TaskId first = claim(TaskKind::kSplitSource, 0).id;
    const TaskId second = claim(TaskKind::kSplitSource, 1).id;
    engine->complete(first, {.split_count = 1, .source_bytes = first_bytes});
    engine->complete(second, {.split_count = 1, .source_bytes = second_bytes});
  }

  // Returns rows of one side, whose keys count from 0 in steps of `step`.
  static std::vector<Element> rows_of(int64_t side, int64_t count, int64_t step) {
    std::vector<Element> rows;
    for (int64_t i = 0; i < count; ++i) rows.push_back({0, field_of(i * step), field_of(side)});
    return rows;
  }

  std::set<NodeId> sources_read_at_once() {
    std::set<NodeId> sources;
    while (const Task* read = engine->claim().task) sources.insert(read->node);
    return sources;
  }

  // Runs the job to its end, and returns how many results the host got.
  size_t count_results() {
    size_t results = 0;
    while (const Task* task = engine->next().task) {
      for (const BundleSlice& input : task->inputs()) results += input.rows.size();
      finish(*task);
    }
    return results;
  }
};

TEST_F(Joins, ReadTheSmallSideFirstAndKeepOnlyWhatMayMatchIt) {
  constexpr int64_t kLargeRows = 50'000;
  start_join();
  split_with_sizes(1000, 10);
  const Task& small = claim_read(1);
  EXPECT_TRUE(is_idle());
  emit(small, rows_of(1, /*count=*/100, /*step=*/7));
  finish(small, kMaxTimestamp);

  const Task& large = run_until(0);
  emit(large, rows_of(0, kLargeRows, /*step=*/1));
  EXPECT_EQ(engine->next().task, nullptr);
  EXPECT_LT(engine->allocator().used_bytes(), kLargeRows * sizeof(Row) / 8);
  finish(large, kMaxTimestamp);
  EXPECT_EQ(count_results(), 100);
}

TEST_F(Joins, WaitOnlyForASideThatIsRequiredAndKnownToBeMuchSmaller) {
  for (const uint64_t second_bytes : {0, 600}) {
    start_join();
    split_with_sizes(1000, second_bytes);
    EXPECT_THAT(sources_read_at_once(), testing::ElementsAre(0, 1));
  }
  start_join(/*is_second_side_optional=*/true);
  split_with_sizes(1000, 10);
  EXPECT_THAT(sources_read_at_once(), testing::ElementsAre(0, 1));
}

// The second source is the smaller, but the first has a filter. The second's row plan fails for
// the key 1, which has no match.
TEST_F(Joins, CountARowPlansFiltersAndHaveItDropWhatCannotMatch) {
  using rows_testing::call;
  using rows_testing::column;
  using rows_testing::integer;
  const Schema key{{Field{"key", FieldType::kInt64}}};
  const auto side = [&](NodeId input, BranchSpec branch) {
    branch.key = {column(0)};
    return NodeSpec{"side",
                    {{input, 0}},
                    StageSpec{.rows = RowPlan{.values = key, .keys = key, .branches = {branch}}}};
  };
  const Expression is_first = rows_testing::test(Function::kEqual, {column(1), integer(0)});
  const Expression key_less_one =
      call(Function::kSubtract, FieldType::kInt64, {column(0), integer(1)});
  const Expression quotient =
      call(Function::kDivide, FieldType::kInt64, {key_less_one, key_less_one});
  start({source(/*bounded=*/true),
         source(/*bounded=*/true),
         side(0, {.steps = {{FilterSpec{is_first}}}, .value = {column(1)}}),
         side(1, {.value = {quotient}}),
         {"group", {{2, 0}, {3, 0}}, GroupingSpec{.join_sides = {{false, {2}}, {false, {3}}}}},
         stage(4)},
        /*threads=*/2);
  split_with_sizes(1000, 400);
  const Task& filtered = claim_read(0);
  EXPECT_TRUE(is_idle());
  emit(filtered, rows_of(0, /*count=*/100, /*step=*/7));
  finish(filtered, kMaxTimestamp);

  const Task& other = run_until(1);
  emit(other, rows_of(1, /*count=*/5000, /*step=*/1));
  finish(other, kMaxTimestamp);
  EXPECT_EQ(count_results(), 100);
}

// The results take many times the budget, and this job cannot spill.
TEST_F(Joins, TakeTurnsWithTheReaderOfACrossProduct) {
  constexpr int64_t kRows = 2000;
  start_join();
  split({1, 1});
  const std::vector<const Task*> reads{engine->claim().task, engine->claim().task};
  for (const Task* read : reads) {
    emit(*read, rows_of(read->node, kRows, /*step=*/0));
    finish(*read, kMaxTimestamp);
  }
  EXPECT_EQ(count_results(), kRows * kRows);
}

// Node 0 is a source of groups, node 1 joins each group's two sides, and node 2 is the host's. Both
// stages keep their input's order.
class CrossProducts : public Snapshots {
 protected:
  CrossProducts() {
    on_process = [this](const Task& task) {
      for (const BundleSlice& input : task.inputs()) results += input.rows.size();
    };
  }

  static std::vector<NodeSpec> join_nodes() {
    const Schema key{{Field{"key", FieldType::kInt64}}};
    const JoinSpec join{key, {{}, {}}};
    StageSpec joining{.order = StageSpec::Order::kByProducer, .join = join};
    joining.rows = RowPlan{.values = join.joined_fields(), .keys = key};
    joining.rows->branches.push_back(
        {.value = {Expression{FieldType::kInt64, false, Expression::ColumnRef{0}}}});
    return {source(),
            {"join", {{0, 0}}, joining},
            {"slow", {{1, 0}}, StageSpec{.order = StageSpec::Order::kByProducer}}};
  }

  static Element group_of(uint32_t rows_per_side) {
    Element group{0, field_of(int64_t{1}), field_of(2 * rows_per_side)};
    for (int64_t row = 0; row < 2 * rows_per_side; ++row) group.value += field_of(row % 2);
    return group;
  }

  // Stores a checkpoint whose barrier becomes unaligned while the task runs.
  void checkpoint_as_task_ends(const Task& task) {
    engine->checkpoints().request_snapshot(/*flags=*/0);
    engine->advise(task.id);
    clock += std::chrono::seconds(1);
    finish(task);
    store_next();
  }

  void restore_and_finish() {
    open(join_nodes(), kSmallBudget, /*threads=*/1);
    read({}, kMaxTimestamp);
    store_next();
  }

  size_t results = 0;
};

TEST_F(CrossProducts, ThatHaveNotBegunAreLeftToAnUnalignedSnapshot) {
  open(join_nodes(), kSmallBudget, /*threads=*/1);
  const Task& reading = until(TaskKind::kReadSplit);
  emit(reading, std::vector(50, group_of(100)));
  checkpoint_as_task_ends(reading);
  EXPECT_EQ(results, 0);
  EXPECT_LT(store.total_bytes(), kSmallBudget / 8);
  restore_and_finish();
  EXPECT_EQ(results, 50 * 100 * 100);
}

TEST_F(CrossProducts, ThatAreLargerThanTheBudgetAlignTheBarrierAgain) {
  open(join_nodes(), kSmallBudget, /*threads=*/1);
  read({group_of(1000)});
  const Task& slow = until(TaskKind::kProcess);
  on_process(slow);
  checkpoint_as_task_ends(slow);
  EXPECT_LT(store.total_bytes(), kSmallBudget);
  restore_and_finish();
  EXPECT_EQ(results, 1000 * 1000);
}

// The results take twice the budget, and this job cannot spill.
TEST_F(CrossProducts, WaitForAnOrderedStageThatIsBusy) {
  start(join_nodes(), /*threads=*/2, /*budget=*/64 << 20);
  split({1});
  read({group_of(2000)});
  const Task& slow = until(TaskKind::kProcess);
  while (const Task* other = engine->next().task) ASSERT_EQ(other->kind, TaskKind::kReadSplit);
  for (const Task* task = &slow; task != nullptr; task = engine->next().task) {
    on_process(*task);
    finish(*task);
  }
  EXPECT_EQ(results, 2000 * 2000);
}

}  // namespace
}  // namespace streambox
