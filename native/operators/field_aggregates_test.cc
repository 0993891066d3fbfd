// The aggregates of packed rows. The expected averages are those of Java's BigDecimal.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "operators/grouping.h"
#include "operators/triggered_window.h"
#include "record/pane.h"
#include "testing/keyed.h"
#include "testing/scratch_directory.h"

namespace streambox {
namespace {

using enum FieldAggregatesSpec::Function;
using enum AggregatedField::Type;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Values = std::vector<std::string>;

constexpr double kMaxDouble = std::numeric_limits<double>::max();
constexpr double kLeastDouble = std::numeric_limits<double>::denorm_min();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
const std::string kNull(1, '\0');

std::string integer(int64_t number) { return field_of(number); }
std::string real(double number) { return field_of(number); }
std::string present(const std::string& field) { return "\x01" + field; }
std::string text(std::string_view string) {
  std::string field;
  put_varint_sized(field, string);
  return field;
}

Values reals(const std::vector<double>& numbers) {
  Values values;
  for (const double number : numbers) values.push_back(real(number));
  return values;
}

FieldAggregatesSpec one_call(FieldAggregatesSpec::Function function, AggregatedField argument) {
  return {{argument}, {{function, 0}}};
}

// The ways in which rows can reach a result.
enum class Path { kSorted, kHashed, kSpilled, kIncremental };

class AggregatesOfRows : public testing::TestWithParam<Path> {
 protected:
  // Ingests the rows in two halves, and returns the results in the order of their writing.
  std::vector<Element> group(const AggregateSpec& aggregate, const std::vector<Element>& rows) {
    const ScratchDirectory directory;
    SpillArea area(directory.path, SpillPolicy::for_budget(8 << 20, /*threads=*/1));
    const GroupingMode mode =
        GetParam() == Path::kSorted ? GroupingMode::kSort : GroupingMode::kHash;
    Grouping grouping(allocator_, {.aggregate = aggregate, .mode = mode}, /*threads=*/1,
                      /*key_groups=*/8, &area);
    const auto middle = rows.begin() + std::ssize(rows) / 2;
    for (const std::vector<Element>& half :
         {std::vector(rows.begin(), middle), std::vector(middle, rows.end())}) {
      if (half.empty()) continue;
      grouping.ingest(pack(allocator_, half), /*epoch=*/0);
      if (GetParam() == Path::kSpilled) grouping.begin_spill().work({});
    }
    std::vector<BundleSlice> output;
    const std::unique_ptr<WindowFiring> firing = grouping.close(kMaxTimestamp);
    for (std::vector<Work> phase; !(phase = firing->next_phase()).empty();) {
      for (const Work& work : phase) {
        work([&](BundleSlice out) { output.push_back(std::move(out)); });
      }
    }
    return elements_of(output);
  }

  std::vector<Element> group(const AggregateSpec& aggregate, const Values& values) {
    std::vector<Element> rows;
    for (const std::string& value : values) rows.push_back({0, "", value});
    return group(aggregate, rows);
  }

  // Folds the values into two sessions, of which one is saved and restored before they merge.
  std::string fold_incrementally(const FieldAggregatesSpec& spec, const Values& values) {
    const auto aggregate = make_incremental_aggregate(spec);
    Pool pool(allocator_);
    TriggeredWindow sessions[2]{TriggeredWindow(pool), TriggeredWindow(pool)};
    for (TriggeredWindow& session : sessions) aggregate->initialize(session.aggregate);
    for (size_t i = 0; i < values.size(); ++i) {
      const BundleRef bundle = pack(allocator_, std::vector<Element>{{0, "", values[i]}});
      KeyedRow row{};
      row.row = bundle->rows().data();
      aggregate->update(sessions[i % 2].aggregate, {&row, 1});
    }
    std::string saved;
    PinnedChunks no_chunks;
    sessions[1].save(saved, no_chunks);
    TriggeredWindow restored(pool);
    ByteReader in(saved);
    restored.restore(in, no_chunks);
    EXPECT_TRUE(aggregate->has_valid_size(restored.aggregate));
    aggregate->merge(sessions[0].aggregate, restored.aggregate.words());
    std::string buffer;
    return std::string(aggregate->finish(sessions[0].aggregate, buffer));
  }

  std::string result_of(const FieldAggregatesSpec& spec, const Values& values) {
    if (GetParam() == Path::kIncremental) return fold_incrementally(spec, values);
    const std::vector<Element> results = group(spec, values);
    EXPECT_EQ(results.size(), 1);
    return results.at(0).value;
  }

  std::string average_of(const std::vector<double>& numbers) {
    return result_of(one_call(kAvg, {kDouble}), reals(numbers));
  }

  SlabAllocator allocator_{dram_tier(), 64 << 20};
};

TEST_P(AggregatesOfRows, AnInputThatIsLongerThanAStateIsNotAPartialResult) {
  for (const uint32_t counted : {8U, 9U, 16U, 17U, 63U}) {
    FieldAggregatesSpec spec = one_call(kMax, {kInteger});
    std::string input = integer(0x1ff);
    std::string expected = present(input);
    for (uint32_t argument = 1; argument <= counted; ++argument) {
      spec.arguments.push_back({kInteger, true});
      spec.calls.push_back({kCount, argument});
      input += present(integer(7));
      expected += integer(3);
    }
    EXPECT_EQ(result_of(spec, Values(3, input)), expected) << counted;
  }
}

TEST_P(AggregatesOfRows, NullsAreSkipped) {
  const FieldAggregatesSpec spec{
      {{kInteger, true}, {kDouble, true}},
      {{kCount}, {kCount, 0}, {kSum, 0}, {kMin, 0}, {kBitXor, 0}, {kMax, 1}, {kVarSamp, 1}}};
  EXPECT_EQ(
      result_of(spec, {present(integer(-4)) + kNull, kNull + kNull, present(integer(7)) + kNull}),
      integer(3) + integer(2) + present(integer(3)) + present(integer(-4)) +
          present(integer(-4 ^ 7)) + kNull + real(0));
}

TEST_P(AggregatesOfRows, ACheckedSumFailsOnlyIfItsTotalOverflows) {
  const FieldAggregatesSpec spec = one_call(kCheckedSum, {kInteger});
  EXPECT_EQ(result_of(spec, {integer(INT64_MAX), integer(5), integer(-6)}),
            present(integer(INT64_MAX - 1)));
  EXPECT_THAT(
      [&] {
        result_of(spec, {integer(INT64_MIN), integer(-1)});
      },
      ThrowsMessage<std::invalid_argument>(HasSubstr("overflow")));
}

// A long run of one key's values is summed in lanes, unless a lane cannot hold its sum.
TEST_P(AggregatesOfRows, AnAverageOfManyDoublesIsExact) {
  const auto repeated = [](const std::vector<double>& numbers) {
    std::vector<double> many;
    for (int i = 0; i < 101; ++i) many.insert(many.end(), numbers.begin(), numbers.end());
    return many;
  };
  EXPECT_EQ(average_of(repeated({0x1p60, 1, -0x1p60})), present(real(0.3333333333)));
  EXPECT_EQ(average_of(repeated({1e300, 1e150, 1e-300, -1e300, -1e150})), present(real(2e-301)));
  EXPECT_EQ(average_of(repeated({kMaxDouble, -kMaxDouble, 8, 0})), present(real(2)));
  EXPECT_THROW(average_of(repeated({1, kInfinity})), std::invalid_argument);
}

TEST_P(AggregatesOfRows, AnAverageOfDoublesIsExact) {
  EXPECT_EQ(average_of({1, 0, 0}), present(real(0.3333333333)));
  EXPECT_EQ(average_of({-2, 0, 0}), present(real(-0.6666666667)));
  EXPECT_EQ(average_of({1e300, 1e150, 1e-300, -1e300, -1e150}), present(real(2e-301)));
  EXPECT_EQ(average_of({kMaxDouble, kMaxDouble, kMaxDouble, -kMaxDouble}),
            present(real(8.988465674e307)));
  EXPECT_EQ(average_of({kMaxDouble}), present(real(kInfinity)));
  EXPECT_EQ(average_of({kLeastDouble, kLeastDouble}), present(real(kLeastDouble)));
  EXPECT_EQ(average_of({-0.0}), present(real(0)));
  EXPECT_THAT(
      [&] {
        average_of({1, kNaN});
      },
      ThrowsMessage<std::invalid_argument>(HasSubstr("infinite value or a NaN")));
}

TEST_P(AggregatesOfRows, ATieRoundsAwayFromZeroAndNothingLessDoes) {
  EXPECT_EQ(average_of({2469135781, 0}), present(real(1234567891)));
  EXPECT_EQ(average_of({-2469135781, 0}), present(real(-1234567891)));
  EXPECT_EQ(average_of({2469135781, -kLeastDouble}), present(real(1234567890)));
  EXPECT_EQ(average_of({9999999999.5}), present(real(1e10)));
  EXPECT_EQ(average_of({1.0009765625}), present(real(1.000976563)));

  const FieldAggregatesSpec spec = one_call(kAvg, {kInteger});
  EXPECT_EQ(result_of(spec, {integer(1234567890500000000)}), present(integer(1234567891000000000)));
  EXPECT_EQ(result_of(spec, {integer(1234567890500000000), integer(1234567890499999999)}),
            present(integer(1234567890000000000)));
  EXPECT_EQ(result_of(spec, {integer(-7), integer(0)}), present(integer(-3)));
  EXPECT_EQ(result_of(spec, {integer(INT64_MAX), integer(INT64_MAX)}),
            present(field_of(uint64_t{9223372037000000000U})));
}

TEST_P(AggregatesOfRows, AVarianceSurvivesALargeMeanAndLargeValues) {
  const FieldAggregatesSpec spec{{{kDouble}}, {{kVarPop, 0}, {kVarSamp, 0}, {kStddevSamp, 0}}};
  EXPECT_EQ(result_of(spec, reals({1e9 + 1, 1e9 + 4, 1e9 + 7})), real(6) + real(9) + real(3));
  EXPECT_EQ(result_of(spec, reals({-1e200, 0, 1e200})),
            real(kInfinity) + real(kInfinity) + real(1e200));
  EXPECT_THROW(result_of(spec, reals({kInfinity})), std::invalid_argument);
}

TEST_P(AggregatesOfRows, OnlyTheMinimumOfFloatsPassesOverANaN) {
  const Values values = reals({2, kNaN, -0.0, 0});
  EXPECT_EQ(result_of(one_call(kMin, {kFloat}), values), present(real(-0.0)));
  EXPECT_EQ(result_of(one_call(kMax, {kFloat}), values), present(real(kNaN)));
  EXPECT_EQ(result_of(one_call(kMin, {kDouble}), values), present(real(kNaN)));
}

TEST_P(AggregatesOfRows, StringsOfAnyLengthCompareAsInJava) {
  const FieldAggregatesSpec spec{{{kString, true}}, {{kMin, 0}, {kMax, 0}}};
  const std::string longest = "\uFFFD" + std::string(600'000, 'x');
  EXPECT_TRUE(result_of(spec, {present(text("\U0001F600")), present(text(longest)), kNull,
                               present(text("")), present(text("\uFFFD"))}) ==
              present(text("")) + present(text(longest)));
  EXPECT_EQ(result_of(spec, {kNull}), kNull + kNull);
}

TEST_P(AggregatesOfRows, AMalformedValueIsRefused) {
  const FieldAggregatesSpec spec{{{kString, true}}, {{kMin, 0}}};
  const std::string claims_a_long_blob = "\xff" + integer(1) + integer(1) + integer(99);
  for (const std::string& value :
       {std::string(), present("\x05"), kNull + "x", claims_a_long_blob}) {
    EXPECT_THROW(result_of(spec, {value}), std::invalid_argument) << to_hex(value);
  }
}

INSTANTIATE_TEST_SUITE_P(Paths, AggregatesOfRows,
                         testing::Values(Path::kSorted, Path::kHashed, Path::kSpilled,
                                         Path::kIncremental));

class GroupingsOfRows : public AggregatesOfRows {};

TEST_P(GroupingsOfRows, EachKeyHasItsOwnState) {
  const FieldAggregatesSpec spec{{{kString, true}, {kInteger}},
                                 {{kMax, 0}, {kCheckedSum, 1}, {kCount}}};
  const std::vector<std::string> keys = colliding_keys(150);
  std::mt19937 random(5);
  struct Expected {
    std::string greatest;
    int64_t sum = 0;
    int64_t rows = 0;
  };
  std::map<std::string, Expected> expected;
  std::vector<Element> rows;
  while (rows.size() < 3000) {
    const std::string& key = keys[random() % keys.size()];
    const auto number = static_cast<int64_t>(random());
    const std::string string(random() % 40, static_cast<char>('a' + random() % 26));
    rows.push_back({0, key, present(text(string)) + integer(number)});
    auto& [greatest, sum, count] = expected[key];
    greatest = std::max(greatest, string);
    sum += number;
    ++count;
  }
  const std::vector<Element> results = group(spec, rows);
  EXPECT_EQ(results.size(), expected.size());
  for (const Element& result : results) {
    const auto& [greatest, sum, count] = expected.at(result.key);
    EXPECT_EQ(result.value, present(text(greatest)) + present(integer(sum)) + integer(count));
  }
}

TEST_P(GroupingsOfRows, TheDefaultComesOnlyOfNoRows) {
  const FieldAggregatesSpec spec{{}, {{kCount}}, /*has_default=*/true};
  const Element of_none = group(spec, Values{"\xff"}).at(0);
  EXPECT_EQ(of_none.value, integer(0));
  EXPECT_EQ(of_none.timestamp, kMinTimestamp);
  EXPECT_EQ(of_none.pane, kNoPane);
  const Element of_two = group(spec, Values{"", "\xff", ""}).at(0);
  EXPECT_EQ(of_two.value, integer(2));
  EXPECT_EQ(of_two.timestamp, kEndOfGlobalWindow);
  EXPECT_EQ(of_two.pane, kOnlyPane);
}

TEST_P(GroupingsOfRows, ATopOfRowsIsInOrder) {
  Values values;
  for (int i = 0; i < 2000; ++i) {
    const int n = i * 7 % 2000;
    values.push_back((n % 1000 == 0 ? kNull : present(real(std::floor(n / 2.0)))) +
                     text(std::to_string(n)) + "row " + std::to_string(n));
  }
  const auto top = [&](bool nulls_first, uint32_t offset, uint32_t count) {
    const TopRowsSpec spec{
        {{{kDouble, true}, /*descending=*/true, nulls_first}, {{kString}}}, offset, count};
    Values results;
    for (const Element& result : group(spec, values)) results.push_back(result.value);
    return results;
  };
  EXPECT_THAT(top(/*nulls_first=*/true, 1, 3), ElementsAre("row 1000", "row 1998", "row 1999"));
  EXPECT_THAT(top(/*nulls_first=*/false, 1997, 3), ElementsAre("row 1", "row 0", "row 1000"));
  EXPECT_EQ(top(/*nulls_first=*/false, 0, INT32_MAX).size(), 2000);
  EXPECT_THROW(top(/*nulls_first=*/false, 1, 2000), std::invalid_argument);
}

TEST_P(GroupingsOfRows, ATopOfRowsKeepsTheEarliestTimestampOfTheRowsThatItDrops) {
  const TopRowsSpec spec{.keys = {{{kInteger}}}, .count = 1, .has_timestamps = true};
  const Values values{integer(7) + integer(2) + "b", integer(5) + integer(3) + "c",
                      integer(9) + integer(1) + "a", integer(8) + integer(4) + "d"};
  EXPECT_EQ(group(spec, values).at(0).value, integer(5) + "a");
}

INSTANTIATE_TEST_SUITE_P(Paths, GroupingsOfRows,
                         testing::Values(Path::kSorted, Path::kHashed, Path::kSpilled));

// Sorts a permutation whose rows take several times the budget. With so small a spill policy, both
// the window's runs and the sort's are merged on disk more than once.
TEST(TopRows, AWindowThatIsLargerThanTheBudgetIsSortedOnDisk) {
  constexpr int64_t kRows = 60'000;
  const auto row_of = [](int64_t n) {
    return std::to_string(n) + std::string(n % 5000 == 0 ? 9000 : 200, 'x');
  };
  for (const auto& [offset, count] : {std::pair<uint32_t, uint32_t>(0, INT32_MAX), {7, 50'000}}) {
    SlabAllocator allocator(dram_tier(), 4 << 20);
    const ScratchDirectory directory;
    SpillPolicy policy = SpillPolicy::for_budget(4 << 20, /*threads=*/1);
    policy.range_bytes = 32 * policy.tile_bytes;
    SpillArea area(directory.path, policy);
    Grouping grouping(
        allocator,
        {.aggregate = TopRowsSpec{{{{kInteger}}}, offset, count, /*has_timestamps=*/true}},
        /*threads=*/1, /*key_groups=*/8, &area);
    std::vector<Element> rows;
    for (int64_t i = 0; i < kRows; ++i) {
      const int64_t n = i * 7919 % kRows;
      rows.push_back({0, "", integer(kRows - n) + integer(n) + row_of(n)});
      if (rows.size() < 500) continue;
      grouping.ingest(pack(allocator, std::exchange(rows, {})), /*epoch=*/0);
      grouping.begin_spill().work({});
    }
    int64_t next = offset;
    const std::unique_ptr<WindowFiring> firing = grouping.close(kMaxTimestamp);
    for (std::vector<Work> phase; !(phase = firing->next_phase()).empty();) {
      // A phase's results are kept until it ends, as they would be in a queue.
      std::vector<BundleSlice> output;
      for (const Work& work : phase) {
        work([&](BundleSlice out) { output.push_back(std::move(out)); });
      }
      for (const Element& result : elements_of(output)) {
        ASSERT_EQ(result.value, integer(1) + row_of(next++));
      }
    }
    EXPECT_EQ(next, std::min(kRows, int64_t{offset} + count));
    EXPECT_EQ(area.held_bytes(), 0);
  }
}

TEST(FieldAggregates, TheBytesOfAPartialResultAreStable) {
  const auto aggregate = make_aggregate_function(FieldAggregatesSpec{
      {{kString, true}, {kDouble}, {kInteger}}, {{kAvg, 1}, {kMin, 0}, {kVarPop, 2}, {kAvg, 2}}});
  SlabAllocator allocator(dram_tier(), 8 << 20);
  const std::unique_ptr<AggregateTable> table = aggregate->new_table(allocator);
  table->add_rows(
      pack(allocator, std::vector<Element>{{0, "", present(text("ab")) + real(1.5) + integer(-1)}})
          ->rows());
  std::string partial;
  BundleWriter out(allocator, 4096,
                   [&](const BundleRef& bundle) { partial = bundle->rows()[0].value(); });
  table->write_partials(out);
  out.flush();
  const std::string minus_one = integer(INT64_MIN) + integer(0xbfff);
  EXPECT_EQ(to_hex(partial),
            to_hex("\xff" + integer(1) +               // The rows.
                   real(1.5) + real(0) + integer(0) +  // The sum of doubles.
                   integer(1) + integer(3) +           // The string's count and size.
                   integer(1) + minus_one + integer(0) + integer(0) +  // The moments.
                   integer(-1) + integer(-1) +                         // The sum of integers.
                   "ab"));
}

TEST(FieldAggregates, AnInvalidPlanIsRefused) {
  for (const FieldAggregatesSpec& spec :
       std::vector<FieldAggregatesSpec>{{},
                                        {{}, {{kSum}}},
                                        {{}, {{kCount, 0}}},
                                        {{{kInteger}}, {{kCount}}},
                                        one_call(kSum, {kString, true}),
                                        one_call(kBitOr, {kDouble}),
                                        one_call(kMin, {kString})}) {
    EXPECT_THROW(make_aggregate_function(spec), std::invalid_argument);
  }
  EXPECT_THROW(make_aggregate_function(TopRowsSpec{}), std::invalid_argument);
}

}  // namespace
}  // namespace streambox
