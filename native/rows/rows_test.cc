#include <gmock/gmock.h>

#include <limits>

#include "record/pane.h"
#include "rows/packed_input.h"
#include "rows/summary.h"
#include "rows/testing/rows_fixture.h"

namespace streambox::rows_testing {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Rows : public RowsFixture {
 protected:
  // Returns those of `rows`, which have one field of `type`, that pass a filter. Its function takes
  // that field and then `operands`.
  std::vector<std::string> passing(const Field& type, Function function,
                                   std::vector<Expression> operands,
                                   const std::vector<std::string>& rows) {
    operands.insert(operands.begin(), column(0, type));
    plan = {{{type}}};
    plan.branches = {
        {.steps = {{FilterSpec{test(function, operands)}}}, .value = {column(0, type)}}};
    return values_from(rows);
  }
};

TEST_F(Rows, IntegersCompareWithTheirSigns) {
  EXPECT_THAT(passing(field(FieldType::kInt64), Function::kLess, {integer(1)},
                      {word(-5), word(1), word(INT64_MIN), word(7)}),
              ElementsAre(word(-5), word(INT64_MIN)));
}

TEST_F(Rows, NanPassesOnlyInequalityAndZerosAreEqual) {
  const std::string nan = field_of(std::numeric_limits<double>::quiet_NaN());
  const std::vector<std::string> rows{nan, field_of(-0.0), field_of(-1.5)};
  const Field number = field(FieldType::kDouble);
  EXPECT_THAT(passing(number, Function::kAtLeast, {real(0.0)}, rows), ElementsAre(rows[1]));
  EXPECT_THAT(passing(number, Function::kNotEqual, {real(0.0)}, rows), ElementsAre(nan, rows[2]));
}

TEST_F(Rows, ANullPassesNoComparisonAndTextIsUnsigned) {
  const Field name = field(FieldType::kString, /*nullable=*/true);
  const std::vector<std::string> rows{null(), some(text("z")), some(text("żółw")), some(text(""))};
  EXPECT_THAT(passing(name, Function::kGreater, {string("z")}, rows), ElementsAre(rows[2]));
  EXPECT_THAT(passing(name, Function::kNotEqual, {string("z")}, rows),
              ElementsAre(rows[2], rows[3]));
  EXPECT_THAT(passing(name, Function::kIsNull, {}, rows), ElementsAre(null()));
}

TEST_F(Rows, FieldsAreFoundPastNullsAndLongText) {
  plan.values = {{field(FieldType::kString), field(FieldType::kInt32, /*nullable=*/true),
                  field(FieldType::kInt64)}};
  plan.branches = {{.value = {call(Function::kCast, FieldType::kInt32, {column(2)}),
                              call(Function::kSaturatingCast, FieldType::kInt32, {column(2)}),
                              column(0, plan.values.fields[0]), column(1, plan.values.fields[1])}}};
  const std::string long_text = text(std::string(300, 'x'));
  EXPECT_THAT(values_from({long_text + null() + word(INT32_MAX + int64_t{1}),
                           text("") + some(word(3)) + word(-4)}),
              ElementsAre(word(INT32_MIN) + word(INT32_MAX) + long_text + null(),
                          word(-4) + word(-4) + text("") + some(word(3))));
}

TEST_F(Rows, LookUpsChainByWordAndByText) {
  plan.values = {{field(FieldType::kInt64)}};
  // A LookUpSpec is {key columns, the table's schema, its entries, the row to use if none matches}.
  // Without the last, a row with no match is dropped.
  const LookUpSpec names{{column(0)},
                         {{field(FieldType::kString)}},
                         {{word(0), text("zero")}, {word(7), text("seven")}}};
  const LookUpSpec sizes{{column(1, field(FieldType::kString))},
                         {{field(FieldType::kInt64, /*nullable=*/true)}},
                         {{text("seven"), some(word(5))}},
                         null()};
  plan.branches = {
      {.steps = {{names}, {sizes}}, .value = {column(2, sizes.schema.fields[0]), column(0)}}};
  EXPECT_THAT(values_from({word(7), word(1), word(0)}),
              ElementsAre(some(word(5)) + word(7), null() + word(0)));
}

// Keys that lie close together are found in another way than keys that lie far apart.
TEST_F(Rows, ALookUpFindsKeysHoweverTheyAreSpread) {
  const Field date = field(FieldType::kDate, /*nullable=*/true);
  plan.values = {{field(FieldType::kInt64)}};
  for (const int64_t far : {int64_t{3}, int64_t{1} << 40, INT64_MAX}) {
    LookUpSpec dates{{column(0)}, {{date}}, {{word(-2), some(text("\7"))}, {word(far), null()}}};
    const std::vector<std::string> rows{word(-3), word(-2), word(0), word(far), word(INT64_MIN)};
    plan.branches = {{.steps = {{dates}}, .value = {column(1, date)}}};
    EXPECT_THAT(values_from(rows), ElementsAre(some(text("\7")), null()));

    const std::string other = some(text("\1"));
    dates.unmatched = other;
    plan.branches[0].steps = {{dates}};
    EXPECT_THAT(values_from(rows), ElementsAre(other, some(text("\7")), other, null(), other));
  }
}

TEST_F(Rows, PackedRowsGoThroughEachBranchInOrder) {
  constexpr int64_t kRows = 5000;
  plan.values = {{field(FieldType::kDateTime), field(FieldType::kInt64)}};
  plan.branches = {{.port = 4,
                    .steps = {{FilterSpec{test(Function::kEqual, {column(1), integer(2)})}}},
                    .windows = {WindowingSpec::Kind::kFixed, WindowAssigner(10, 10, 0)},
                    .key = {column(1)},
                    .value = {integer(1)}},
                   {.port = 9}};
  std::string bytes;
  std::vector<Element> expected;
  for (int64_t time = 0; time < kRows; ++time) {
    bytes += word(time) + word(time % 3);
    if (time % 3 == 2) {
      expected.push_back({time, word(2), word(1), Window::by_timestamp(), std::string(kNoPane)});
    }
  }
  std::vector<Element> output = run([&](RowRunner& runner) {
    SourceRowReader(plan.values, /*timestamp_field=*/0, allocator)
        .read({bytes, kRows}, [&](ColumnBatch& batch) { runner.add(batch); });
  });
  std::erase_if(output, [](const Element& element) { return element.key.empty(); });
  EXPECT_EQ(output, expected);
  EXPECT_EQ(by_port[9].size(), kRows);
}

TEST_F(Rows, ASlowStreamGetsSmallSlabs) {
  plan.values = {{field(FieldType::kInt64)}};
  plan.branches = {{.value = {column(0)}}};
  EXPECT_THAT(values_from({word(1)}), ElementsAre(word(1)));
  EXPECT_LE(slab_bytes, 1024);
}

// Beam's FixedWindows rounds towards zero, and cuts its last window short, so rows at those times
// get explicit windows. Any other row is marked by_timestamp(), and left to the assigner.
TEST_F(Rows, WindowsBefore1970MatchBeam) {
  plan.branches = {{.windows = {WindowingSpec::Kind::kFixed, WindowAssigner(10, 10, 0)}}};
  std::vector<Window> windows;
  for (const Element& element : run({{-3}, {-25}, {4}, {kEndOfGlobalWindow}})) {
    windows.push_back(element.window);
  }
  EXPECT_THAT(
      windows,
      ElementsAre(Window::interval(-10, 0), Window::interval(-20, -10), Window::by_timestamp(),
                  Window::interval(kEndOfGlobalWindow / 10 * 10, kEndOfGlobalWindow + 1)));
}

// A group of four rows. A Page is {bytes, count of rows, cursor of the next page or 0}.
class TwoPages final : public PagedValues {
  Page read(uint64_t cursor) const override {
    if (cursor == 0) return {some(word(9)) + text("a") + null() + text("b"), 2, 1};
    return {some(word(-2)) + text("a") + some(word(9)) + text("c"), 2, 0};
  }
};

TEST_F(Rows, GroupsAreSummarisedWithoutTheirNulls) {
  const Field number = field(FieldType::kInt64, /*nullable=*/true);
  const Field count = field(FieldType::kInt64);
  plan.values = {{number, number, count, count}};
  // The measures are the 0th and 50th percentiles of field 0, and the distinct counts of field 1
  // and of field 0.
  plan.input = input_factory<SummaryInput>(
      SummarySpec{{{number, field(FieldType::kString)}}, {{0, 0.0}, {0, 50.0}, {1}, {0}}});
  plan.branches = {{.value = {column(0, number), column(1, number), column(2), column(3)}}};
  // A packed group is a 32-bit count and then its rows.
  EXPECT_THAT(values_from({field_of(uint32_t{1}) + null() + text("a")}),
              ElementsAre(null() + null() + word(1) + word(0)));

  const std::vector<Element> paged = run([&](RowRunner& runner) {
    runner.add(BundleSlice(pack(allocator, std::vector<Element>{{0, "", field_of(kPagedGroup)}}),
                           std::make_shared<TwoPages>()));
  });
  EXPECT_EQ(paged.at(0).value, some(word(-2)) + some(word(9)) + word(3) + word(2));
}

// A copy of the text for each row of a batch would not fit in the budget.
TEST_F(Rows, ABatchThatMakesVeryLongTextIsRunInParts) {
  constexpr int64_t kPrefixLength = 100'000;
  const Field name = field(FieldType::kString);
  const Expression longer = call(Function::kConcat, name.type,
                                 {string(std::string(kPrefixLength, 'p')), column(0, name)});
  plan.values = {{name}};
  plan.branches = {{.value = {call(Function::kCast, FieldType::kInt64,
                                   {call(Function::kCharLength, FieldType::kInt32, {longer})})}}};
  std::vector<std::string> names;
  std::vector<std::string> lengths;
  for (size_t row = 0; row < kMaxBatchRows; ++row) {
    names.push_back(text(std::string(row % 5, 'n')));
    lengths.push_back(word(kPrefixLength + static_cast<int64_t>(row % 5)));
  }
  EXPECT_EQ(values_from(names), lengths);
}

TEST_F(Rows, WhatDoesNotFitItsSchemaIsRefused) {
  plan.values = {{field(FieldType::kString)}};
  plan.branches = {{.value = {column(0, plan.values.fields[0])}}};
  EXPECT_THAT([&] { values_from({"\5abc"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("in the middle of a value")));
  EXPECT_THAT([&] { values_from({text("a") + "b"}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("longer than its schema")));
  plan.branches = {{.value = {column(1)}}};
  EXPECT_THAT([&] { values_from({text("a")}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("do not have")));
}

}  // namespace
}  // namespace streambox::rows_testing
