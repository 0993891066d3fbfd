// The tests play the host, using test_engine.h. Nodes are numbered from 0 in the order in which
// they are listed, and name their inputs by number or as {node, port}. split() says how many splits
// each source has. finish() completes a task, and gives a read's new watermark. one(time) is a row
// with the value 1. grouping() sums in fixed windows of 10 ms. claim() takes the most urgent task,
// and fails unless it is of the given kind and node.

#include <map>
#include <set>

#include "engine/test_engine.h"
#include "record/resident_key.h"
#include "rows/testing/expressions.h"

namespace streambox {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using enum TaskKind;

class Scheduling : public TestEngine {
 protected:
  // Starts a task of node 1, a stage on a source of one split, in each of epochs 10 and 20. The
  // source is left at 30, and is being read.
  std::pair<const Task&, const Task&> start_two_epochs() {
    split({1});
    finish(claim_read(), 10);
    const Task& older = read_and_claim(10);
    const Task& newer = read_and_claim(20);
    claim_read();
    return {older, newer};
  }

  const Task& read_and_claim(Timestamp epoch) {
    const Task& read = claim_read();
    emit(read, {one(epoch)});
    finish(read, epoch + 10);
    const Task& task = claim(kProcess, 1);
    EXPECT_EQ(task.epoch, epoch);
    return task;
  }

  // Reads on one thread for ten seconds. Node 0's splits never run out of records, and the first
  // never gets a watermark; those of node 1 end at their second read. Returns the number of reads,
  // by node and split.
  std::map<std::pair<NodeId, uint32_t>, int> read_beside_a_stuck_split(
      Instant::duration read_duration) {
    std::map<std::pair<NodeId, uint32_t>, int> reads;
    for (const Instant end = clock + 10s; clock < end;) {
      const Task& task = *engine->claim().task;
      const int count = task.kind == kReadSplit ? ++reads[{task.node, task.split()}] : 0;
      const bool is_stuck = task.node == 0 && task.split() == 0;
      const bool ends = task.node == 1 && count == 2;
      clock += read_duration;
      engine->complete(task.id, {.split_count = 3,
                                 .watermark = is_stuck ? kMinTimestamp
                                              : ends   ? kMaxTimestamp
                                                       : count});
    }
    return reads;
  }
};

TEST_F(Scheduling, WithEpochsInOrderNothingIsReadWhileAnOlderEpochRuns) {
  start({source(), stage(0)}, Plan::Scheduling::kEpochsInOrder);
  split({1});
  finish(claim_read(), 10);
  const Task& older = read_and_claim(10);
  EXPECT_TRUE(is_idle());
  finish(older);
  EXPECT_EQ(claim_read().epoch, 20);
}

TEST_F(Scheduling, WithNoPriorityReadingGoesOnBesideOlderWork) {
  start({source(), stage(0)}, Plan::Scheduling::kNoPriority);
  split({4});
  const Task& read = claim_read();
  emit(read, {one(0)});
  std::set<TaskKind> kinds{engine->claim().task->kind};
  emit(read, {one(0)});
  kinds.insert(engine->claim().task->kind);
  EXPECT_THAT(kinds, ElementsAre(kReadSplit, kProcess));
}

TEST_F(Scheduling, TheOldestEpochComesFirstWhereverItIs) {
  start({source(), stage(0), stage(1), stage(2)});
  const auto [older, newer] = start_two_epochs();
  emit(newer, {one(20)});
  emit(claim(kProcess, 2), {one(20)});
  emit(newer, {one(21)});
  emit(older, {one(10)});
  EXPECT_EQ(claim(kProcess, 2).epoch, 10);
  // Within an epoch, downstream comes first.
  EXPECT_EQ(claim(kProcess, 3).epoch, 20);
  EXPECT_EQ(claim(kProcess, 2).epoch, 20);
  EXPECT_TRUE(is_idle());
}

TEST_F(Scheduling, AWindowStaysOpenUntilItsEpochsAreConsumedThoughLaterOnesAreDone) {
  start({source(), stage(0), grouping({{1, 0}}), stage(2)});
  const auto [older, newer] = start_two_epochs();
  emit(newer, {one(20)});
  finish(newer);
  engine->execute(claim(kIngest, 2));
  EXPECT_TRUE(is_idle());

  emit(older, {one(10), one(20)});
  finish(older);
  const Task& ingest = claim(kIngest, 2);
  EXPECT_TRUE(is_idle());
  engine->execute(ingest);
  EXPECT_THAT(inputs_of(run_until(3)), ElementsAre(Field(&Element::value, field_of(int64_t{1}))));
  EXPECT_THAT(inputs_of(run_until(3)), ElementsAre(Field(&Element::value, field_of(int64_t{2}))));
}

TEST_F(Scheduling, ARecordIsLateByItsOwnEpochEvenIfItsWindowIsStillOpen) {
  start({source(), stage(0), grouping({{1, 0}})});
  const auto [older, newer] = start_two_epochs();
  emit(newer, {one(15)});
  emit(older, {one(15)});
  EXPECT_EQ(engine->next().task, nullptr);
  EXPECT_EQ(engine->monitor().late_rows(2), 1);
}

TEST_F(Scheduling, ARecordIsNotLateWhileAnotherSourceHoldsItsWindowOpen) {
  start({source(), source(), grouping({{0, 0}, {1, 0}})});
  split({1, 1});
  const Task& fast = claim_read(0);
  const Task& slow = claim_read(1);
  finish(fast, 100);
  finish(slow, 10);
  claim_read(1);
  emit(claim_read(0), {one(9), one(10), one(11)});
  EXPECT_EQ(engine->next().task, nullptr);
  EXPECT_EQ(engine->monitor().late_rows(2), 1);
}

TEST_F(Scheduling, ALargeWindowClosesAsParallelTasksOverDisjointKeyGroups) {
  constexpr size_t kKeys = 70'000;
  start({source(), grouping({{0, 0}}, /*aggregate=*/std::nullopt), stage(1)}, /*threads=*/8,
        64 << 20);
  split({1});
  std::vector<Element> elements;
  for (size_t key = 0; key < kKeys; ++key) elements.push_back(one(0, field_of(key)));
  const Task& read = claim_read();
  emit(read, elements);
  finish(read, kMaxTimestamp);
  engine->execute(claim(kIngest, 1));

  std::vector<const Task*> closings;
  while (const Task* task = engine->claim().task) closings.push_back(task);
  EXPECT_GE(closings.size(), 4);
  std::set<std::string> keys;
  std::map<uint32_t, const Task*> owners;
  for (const Task* closing : closings) {
    engine->execute(*closing);
    while (const Task* task = engine->claim().task) {
      for (const Element& result : inputs_of(*task)) {
        // scramble() gives a short key's resident key, and the test's plan has 128 key groups.
        const uint32_t group = key_group(scramble(number_in<uint64_t>(result.key)), 128);
        ASSERT_EQ(owners.emplace(group, closing).first->second, closing);
        ASSERT_TRUE(keys.insert(result.key).second);
      }
      finish(*task);
    }
  }
  EXPECT_EQ(keys.size(), kKeys);
  EXPECT_TRUE(engine->claim().over);
}

TEST_F(Scheduling, AFewRecordsRunOneToATaskAndUnhelpedUntilATaskHasBeenTimed) {
  start({source(), stage(0)}, /*threads=*/2);
  split({1});
  const Task& read = claim_read();
  for (int bundle = 0; bundle < 10; ++bundle) {
    EXPECT_EQ(emit(read, std::vector(10, one(0))), Advice::kContinue);
  }
  EXPECT_EQ(engine->next_downstream(read.id), nullptr);
  const Task& first = claim(kProcess, 1);
  EXPECT_EQ(inputs_of(first).size(), 1);
  clock += 1ms;
  finish(first);
  EXPECT_EQ(engine->advise(read.id), Advice::kHelpDownstream);
  EXPECT_GT(inputs_of(claim(kProcess, 1)).size(), 1);
}

TEST_F(Scheduling, WithManyRecordsOrScarceMemoryAnUntimedStageIsBatchedAndHelped) {
  for (const bool scarce : {false, true}) {
    start({source(), stage(0)}, /*threads=*/2);
    split({1});
    const Slab unused_memory = engine->allocator().allocate(scarce ? kBudgetBytes / 2 : 1);
    const Task& read = claim_read();
    for (int bundle = 0; bundle < 10; ++bundle) emit(read, std::vector(scarce ? 10 : 100, one(0)));
    EXPECT_EQ(engine->advise(read.id), Advice::kHelpDownstream);
    EXPECT_GT(inputs_of(claim(kProcess, 1)).size(), 1);
  }
}

TEST_F(Scheduling, AFewRecordsKnownToBeSlowAreSpreadOverTheThreads) {
  start({source(), stage(0)}, /*threads=*/4);
  split({1});
  const Task& read = claim_read();
  emit(read, {one(0)});
  const Task& slow = claim(kProcess, 1);
  clock += 1s;
  finish(slow);
  emit(read, {one(0), one(1), one(2), one(3)});
  for (Timestamp time = 0; time < 4; ++time) {
    EXPECT_THAT(inputs_of(claim(kProcess, 1)), ElementsAre(one(time)));
  }
}

TEST_F(Scheduling, AnEmitIngestsItsBundleWhenNoOtherThreadIsFree) {
  start({source(), grouping({{0, 0}})}, /*threads=*/1);
  split({1});
  finish(claim_read(), 10);
  emit(claim_read(), {one(0)});
  // Rows are found to be late as they are ingested, so the count shows that emit() has done that.
  EXPECT_EQ(engine->monitor().late_rows(1), 1);
}

TEST_F(Scheduling, AnEmitRunsARowPlanOnlyWhenNoOtherThreadIsFree) {
  const Schema number{{streambox::Field{"number", FieldType::kInt64}}};
  const RowPlan copy{.values = number, .branches = {{.value = {rows_testing::column(0)}}}};
  for (const uint32_t threads : {1, 2}) {
    start({source(), {"copy", {{0, 0}}, StageSpec{.rows = copy}}, stage(1)}, threads);
    split({1});
    emit(claim_read(), {one(0, /*key=*/"")});
    EXPECT_EQ(engine->claim().task->kind, threads == 1 ? kProcess : kRunRows);
  }
}

TEST_F(Scheduling, TheSplitFurthestBehindIsReadFirst) {
  start({source()});
  split({3});
  const std::vector<const Task*> reads = {&claim_read(), &claim_read(), &claim_read()};
  for (const Task* read : reads) finish(*read, std::array{20, 30, 10}[read->split()]);
  for (const uint32_t split : {2, 0, 1}) EXPECT_EQ(claim_read().split(), split);
}

TEST_F(Scheduling, AnIdleSplitIsPolledLessOftenUntilItHasRecords) {
  start({source()});
  split({1});
  const auto wait_after_idle_read = [&](bool found_records = false) {
    engine->complete(claim_read().id, {.caught_up = true, .found_records = found_records});
    const Instant deadline = engine->claim().deadline;
    return deadline - std::exchange(clock, deadline);
  };
  const Instant::duration shortest = wait_after_idle_read();
  EXPECT_GT(shortest, 0s);
  for (int i = 0; i < 20; ++i) wait_after_idle_read();
  EXPECT_GT(wait_after_idle_read(), shortest);
  EXPECT_LT(wait_after_idle_read(), 100ms);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(wait_after_idle_read(/*found_records=*/true), shortest);
  EXPECT_GT(wait_after_idle_read(), shortest);
  finish(claim_read());
  EXPECT_EQ(wait_after_idle_read(), shortest);
}

// A split that has been ready for 200 ms is overdue, and goes first. With long reads, some split of
// the stuck source always is.
TEST_F(Scheduling, AStuckSplitStarvesNoOtherSplitOrSource) {
  for (const bool bounded : {false, true}) {
    for (const Instant::duration read_duration : {10ms, 150ms}) {
      SCOPED_TRACE(testing::Message()
                   << "bounded " << bounded << ", reads of " << read_duration / 1ms);
      start({source(), source(bounded)}, /*threads=*/1);
      auto reads = read_beside_a_stuck_split(read_duration);
      for (uint32_t split = 0; split < 3; ++split) {
        EXPECT_GT((reads[{0, split}]), 5);
        EXPECT_EQ((reads[{1, split}]), 2);
      }
    }
  }
}

TEST_F(Scheduling, SourcesAtOneWatermarkTakeTurns) {
  start({source(), source(/*bounded=*/true)}, /*threads=*/1);
  split({1, 1});
  std::array<int, 2> reads{};
  for (int i = 0; i < 10; ++i) {
    const Task& task = *engine->claim().task;
    ++reads[task.node];
    clock += 1ms;
    finish(task);
  }
  EXPECT_THAT(reads, ElementsAre(5, 5));
}

}  // namespace
}  // namespace streambox
