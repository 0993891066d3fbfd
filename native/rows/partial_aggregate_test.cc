// A branch that folds its rows must give a grouping the results that the rows themselves would.

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "operators/grouping.h"
#include "rows/testing/rows_fixture.h"
#include "testing/keyed.h"

namespace streambox::rows_testing {
namespace {

class PartialAggregates : public RowsFixture {
 protected:
  using Call = FieldAggregatesSpec::Function;

  PartialAggregates() {
    const Field name = field(FieldType::kString, /*nullable=*/true);
    const Field number = field(FieldType::kInt64);
    const Field price = field(FieldType::kDouble, /*nullable=*/true);
    plan.values.fields = {name, number, price};
    branch_.value = {column(0, name), column(1, number), column(2, price)};
    branch_.steps = {{FilterSpec{test(Function::kNotEqual, {column(1, number), integer(3)})}}};
  }

  // Rows in order of time, with `keys` values in each of their first two fields.
  static std::vector<Element> rows(size_t count, size_t keys, Timestamp first = 0) {
    std::mt19937 random(7);
    std::vector<Element> made;
    for (size_t i = 0; i < count; ++i) {
      const size_t key = random() % keys;
      const std::string name = std::string(key % 12, 'k') + std::to_string(key);
      const double price = static_cast<double>(random()) / 100;
      made.push_back({first + static_cast<Timestamp>(i), "",
                      (key == 0 ? null() : some(text(name))) +
                          word(static_cast<int64_t>(random() % keys)) +
                          (i % 5 == 0 ? null() : some(std::string(bytes_of(price))))});
    }
    return made;
  }

  std::vector<Element> run_branch(const std::vector<Element>& input, bool folds) {
    plan.branches = {branch_};
    if (folds) plan.branches[0].partial_aggregate = {aggregates_, branch_.windows.assigner};
    return run(input);
  }

  std::vector<Element> group(const std::vector<Element>& written) {
    Grouping grouping(allocator, {{branch_.windows.assigner}, aggregates_}, /*threads=*/1,
                      /*key_groups=*/8);
    grouping.ingest(pack(allocator, written), kMinTimestamp);
    std::vector<BundleSlice> output;
    while (const std::unique_ptr<WindowFiring> firing = grouping.close(kMaxTimestamp)) {
      for (std::vector<Work> phase; !(phase = firing->next_phase()).empty();) {
        for (const Work& work : phase) {
          work([&](BundleSlice out) { output.push_back(std::move(out)); });
        }
      }
    }
    std::vector<Element> results = elements_of(output);
    std::sort(results.begin(), results.end());
    return results;
  }

  // Checks the results, and returns how many rows the folding branch wrote.
  size_t check(const std::vector<Element>& input) {
    const std::vector<Element> folded = run_branch(input, /*folds=*/true);
    EXPECT_EQ(group(folded), group(run_branch(input, /*folds=*/false)));
    return folded.size();
  }

  BranchSpec branch_;
  const FieldAggregatesSpec aggregates_{{{AggregatedField::Type::kString, true},
                                         {AggregatedField::Type::kInteger},
                                         {AggregatedField::Type::kDouble, true}},
                                        {{Call::kCount},
                                         {Call::kMax, 0},
                                         {Call::kCheckedSum, 1},
                                         {Call::kAvg, 2},
                                         {Call::kCount, 2}}};
};

TEST_F(PartialAggregates, FoldsEachKindOfKey) {
  EXPECT_EQ(check(rows(3000, 20)), 1);
  branch_.key = {branch_.value[0]};
  EXPECT_EQ(check(rows(3000, 20)), 20);
  branch_.key = {branch_.value[1]};
  EXPECT_EQ(check(rows(3000, 20)), 19);
}

// A copy of the text for each row of a batch would not fit in the budget.
TEST_F(PartialAggregates, FoldsEachRowOnceIfItsTextIsVeryLong) {
  const Expression prefix = string(std::string(100'000, 'p'));
  const std::vector<Element> input = rows(1024, 20);
  const auto count_by_key = [&] {
    std::vector<std::string> counts;
    for (const Element& result : group(run_branch(input, /*folds=*/true))) {
      counts.push_back(result.value.substr(0, sizeof(int64_t)));
    }
    return counts;
  };
  branch_.steps.clear();
  branch_.key = {prefix};
  EXPECT_THAT(count_by_key(), testing::ElementsAre(word(1024)));
  branch_.key = {};
  branch_.value[0] = call(Function::kConcat, FieldType::kString, {prefix, branch_.value[0]});
  EXPECT_THAT(count_by_key(), testing::ElementsAre(word(1024)));
}

TEST_F(PartialAggregates, KeepsTheSlicesOfWindowsApart) {
  branch_.key = {branch_.value[1]};
  branch_.windows = {WindowingSpec::Kind::kFixed, WindowAssigner(1500, 1500, 0)};
  EXPECT_EQ(check(rows(3000, 2)), 4);
  branch_.windows = {WindowingSpec::Kind::kSliding, WindowAssigner(250, 100, 0)};
  EXPECT_EQ(check(rows(3000, 2)), 120);
  // Times before 1970 need explicit windows, so their batch is written as it is.
  EXPECT_GT(check(rows(3000, 2, /*first=*/-500)), 1000);
}

TEST_F(PartialAggregates, KeepsExplicitWindowsApart) {
  std::vector<Element> input = rows(3000, 2);
  for (Element& row : input) {
    row.window = Window::interval(row.timestamp / 500 * 500, row.timestamp / 500 * 500 + 500);
  }
  EXPECT_EQ(check(input), 6);
}

TEST_F(PartialAggregates, IsBypassedOnceKeysProveToBeMany) {
  branch_.key = {branch_.value[1]};
  branch_.steps.clear();
  const std::vector<Element> input = rows(30'000, 1 << 30);
  check(input);
  EXPECT_EQ(run_branch(input, /*folds=*/true).back(), run_branch(input, /*folds=*/false).back());
}

TEST_F(PartialAggregates, ALatePartialResultCountsAsItsRows) {
  branch_.steps.clear();
  branch_.windows = {WindowingSpec::Kind::kFixed, WindowAssigner(100, 100, 0)};
  Grouping grouping(allocator, {{branch_.windows.assigner}, aggregates_}, /*threads=*/1,
                    /*key_groups=*/8);
  grouping.ingest(pack(allocator, run_branch(rows(300, 2), /*folds=*/true)), /*epoch=*/250);
  EXPECT_EQ(grouping.late_rows(), 200);
}

TEST_F(PartialAggregates, RefusesAValueThatIsNotTheArguments) {
  branch_.value.pop_back();
  EXPECT_THROW(run_branch({}, /*folds=*/true), std::invalid_argument);
}

}  // namespace
}  // namespace streambox::rows_testing
