// Tests what a Grouping does for a join, and for results that take their rows' earliest timestamp.

#include <gmock/gmock.h>

#include <map>

#include "operators/test_grouping.h"

namespace streambox {
namespace {

using testing::ElementsAre;

Element row_of_side(int64_t side, std::string key, Timestamp timestamp = 0) {
  return {timestamp, std::move(key), field_of(timestamp * 256 + side) + "fields"};
}

GroupingSpec join_of(const std::vector<bool>& is_optional) {
  GroupingSpec spec;
  for (const bool optional : is_optional) spec.join_sides.push_back({optional});
  return spec;
}

std::vector<std::string> keys_in(const TestGrouping::Fired& fired) {
  std::vector<std::string> keys;
  for (const Element& element : fired.elements) keys.push_back(element.key);
  return keys;
}

TEST(GroupingOfAJoin, LeavesOutTheKeysThatLackARequiredSide) {
  const auto keys_of_join = [](const std::vector<bool>& is_optional) {
    TestGrouping test(join_of(is_optional));
    test.ingest({row_of_side(0, "both"), row_of_side(0, "left"), row_of_side(0, "left twice"),
                 row_of_side(0, "left twice")});
    test.ingest({row_of_side(1, "both"), row_of_side(1, "right")});
    return keys_in(test.fire());
  };
  EXPECT_THAT(keys_of_join({false, false}), ElementsAre("both"));
  EXPECT_THAT(keys_of_join({false, true}), ElementsAre("both", "left", "left twice"));
  EXPECT_THAT(keys_of_join({true, false}), ElementsAre("both", "right"));
  EXPECT_THAT(keys_of_join({true, true}), ElementsAre("both", "left", "left twice", "right"));
}

TEST(GroupingOfAJoin, KeepsEveryRowOfTheKeysThatMatch) {
  // Key k has k % 4 rows on the left and k % 3 on the right, and a few keys have many more.
  constexpr size_t kKeys = 3000;
  const auto rows_of = [](size_t key, size_t modulus) {
    return key % modulus * (key % 499 == 0 ? 400 : 1);
  };
  TestGrouping test(join_of({false, false}));
  std::map<std::string, size_t> expected;
  std::vector<Element> rows;
  for (size_t key = 0; key < kKeys; ++key) {
    rows.insert(rows.end(), rows_of(key, 4), row_of_side(0, std::to_string(key)));
    rows.insert(rows.end(), rows_of(key, 3), row_of_side(1, std::to_string(key)));
    if (rows_of(key, 4) > 0 && rows_of(key, 3) > 0) {
      expected[std::to_string(key)] = rows_of(key, 4) + rows_of(key, 3);
    }
  }
  test.ingest(rows);
  std::map<std::string, size_t> actual;
  for (const Element& group : test.fire().elements) {
    actual[group.key] = number_in<uint32_t>(group.value);
  }
  EXPECT_EQ(actual, expected);
}

TEST(GroupingOfAJoin, DoesNotKeepRowsThatACompleteSideCannotMatch) {
  constexpr size_t kKeys = 20'000;
  std::vector<Element> few;
  std::vector<Element> many;
  for (size_t key = 0; key < kKeys; ++key) {
    if (key % 100 == 0) few.push_back(row_of_side(1, std::to_string(key)));
    many.push_back(row_of_side(0, std::to_string(key)));
  }
  TestGrouping test(join_of({true, false}));
  test.ingest(few);
  test.ingest({row_of_side(0, "100")});
  test.grouping.begin_filtering_by(1)(nullptr);
  test.ingest(many);
  EXPECT_LT(test.allocator.used_bytes(), kKeys * sizeof(Row) / 4);

  size_t rows = 0;
  const TestGrouping::Fired fired = test.fire();
  for (const Element& group : fired.elements) rows += number_in<uint32_t>(group.value);
  EXPECT_EQ(fired.elements.size(), few.size());
  EXPECT_EQ(rows, 2 * few.size() + 1);
}

// Returns a grouping in fixed windows of 10 ms, whose result for a key is its earliest timestamp.
GroupingSpec earliest_of(bool bounded) {
  return {.windowing = {WindowAssigner{10, 10, 0}},
          .aggregate = Aggregate::kMinInteger,
          .earliest = GroupingSpec::Earliest{bounded}};
}

Element timestamped(Timestamp timestamp, std::string key, Window window = Window::by_timestamp()) {
  return {timestamp, std::move(key), field_of(timestamp), std::move(window)};
}

TEST(EarliestTimestamps, LeavesOutThoseThatAreBehindTheWatermark) {
  TestGrouping test(earliest_of(/*bounded=*/false));
  test.ingest({timestamped(12, "a"), timestamped(15, "a"), timestamped(14, "b")}, /*epoch=*/15);
  const std::vector<Element> results = test.fire().elements;
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(number_in<Timestamp>(results[0].value), 15);
  EXPECT_GT(number_in<Timestamp>(results[1].value), kMaxTimestamp);
}

TEST(EarliestTimestamps, HoldTheWatermarkUntilTheirWindowHasFired) {
  TestGrouping test(earliest_of(/*bounded=*/false));
  test.ingest({timestamped(12, "a"), timestamped(37, "a")});
  EXPECT_EQ(test.grouping.hold(), 10);
  EXPECT_EQ(test.grouping.close(20)->hold(), 10);
  EXPECT_EQ(test.grouping.hold(), 30);
  // This row is before the start of its own window.
  test.ingest({timestamped(23, "a", Window::interval(30, 40))}, /*epoch=*/20);
  EXPECT_EQ(test.grouping.hold(), 23);
  test.fire();
  EXPECT_EQ(test.grouping.hold(), kMaxTimestamp);
}

TEST(EarliestTimestamps, AllCountInBoundedInput) {
  TestGrouping test(earliest_of(/*bounded=*/true));
  test.ingest({timestamped(12, "a")}, /*epoch=*/15);
  EXPECT_EQ(test.grouping.hold(), kMinTimestamp);
  EXPECT_EQ(number_in<Timestamp>(test.fire().elements.at(0).value), 12);
}

}  // namespace
}  // namespace streambox
