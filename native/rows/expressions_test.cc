// What the comparison with a model cannot show: laziness, errors, time, and invalid plans.

#include <gmock/gmock.h>

#include "record/pane.h"
#include "rows/scalar_function.h"
#include "rows/testing/rows_fixture.h"

namespace streambox::rows_testing {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::StrEq;
using testing::ThrowsMessage;

Expression of_int64(Function function, std::vector<Expression> arguments) {
  return call(function, FieldType::kInt64, std::move(arguments));
}

Expression at_least(uint32_t index, int64_t least) {
  return test(Function::kAtLeast, {column(index), integer(least)});
}

// Every column has each row's index as its value. The batch notes which rows it is asked for.
class CountingBatch final : public ColumnBatch {
 public:
  size_t size() const override { return 6; }
  const Window& window() const override { return window_; }
  std::string_view pane() const override { return kNoPane; }

  ColumnVector column(size_t index, Selection rows, ScratchArena& arena) override {
    asked[index].insert(asked[index].end(), rows.begin(), rows.end());
    return {timestamps(rows, arena)};
  }

  const Timestamp* timestamps(Selection rows, ScratchArena& arena) override {
    auto* const values = arena.allocate<int64_t>(rows.extent());
    for (const RowIndex row : rows) values[row] = row;
    return values;
  }

  std::map<size_t, std::vector<size_t>> asked;

 private:
  const Window window_ = Window::global();
};

class Expressions : public RowsFixture {
 protected:
  Expressions() { plan.values.fields.resize(1); }

  std::string refusal() {
    try {
      const RowProgram program(plan);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "the plan is valid";
  }

  std::string refusal_of(Expression value) {
    plan.branches = {{.value = {std::move(value)}}};
    return refusal();
  }
};

TEST_F(Expressions, AColumnIsReadOnceAndOnlyForTheRowsThatNeedIt) {
  plan.values.fields.resize(4);
  const Expression chosen = of_int64(Function::kCase, {at_least(0, 5), column(4), integer(-1)});
  plan.branches = {{.steps = {{ComputeSpec{of_int64(Function::kAdd, {column(2), column(2)})}},
                              {ComputeSpec{of_int64(Function::kNegate, {column(3)})}},
                              {FilterSpec{test(Function::kAnd, {at_least(0, 2), at_least(1, 4)})}}},
                    .value = {chosen, column(4)}},
                   {.port = 1, .value = {column(1)}}};
  CountingBatch batch;
  run([&](RowRunner& runner) { runner.add(batch); });
  EXPECT_THAT(by_port[0], ElementsAre(testing::Field(&Element::value, word(-1) + word(8)),
                                      testing::Field(&Element::value, word(10) + word(10))));
  EXPECT_THAT(batch.asked,
              ElementsAre(Pair(0, ElementsAre(0, 1, 2, 3, 4, 5)),
                          Pair(1, ElementsAre(2, 3, 4, 5, 0, 1)), Pair(2, ElementsAre(5, 4))));
}

TEST_F(Expressions, AFailureNamesTheStepWhoseExpressionFailed) {
  const Expression inverse = of_int64(Function::kDivide, {integer(1), column(0)});
  plan.branches = {
      {.steps = {{ComputeSpec{inverse}, "Invert"}, {FilterSpec{at_least(1, 0)}, "Keep"}}}};
  EXPECT_THAT([&] { values_from({word(0)}); },
              ThrowsMessage<std::runtime_error>(StrEq("step 'Invert' failed: division by zero")));
  plan.branches = {{.steps = {{FilterSpec{test(Function::kLess, {inverse, column(0)})}, "Keep"}}}};
  EXPECT_THAT([&] { values_from({word(0)}); },
              ThrowsMessage<std::runtime_error>(StrEq("step 'Keep' failed: division by zero")));
}

TEST_F(Expressions, AComputedColumnSeesTheTimestampOfItsOwnStep) {
  const Field time = field(FieldType::kDateTime);
  const Expression timestamp = call(Function::kTimestamp, time.type);
  plan.values = {{time}};
  plan.branches = {
      {.steps = {{ComputeSpec{timestamp}}, {SetTimestampSpec{column(0, time)}}},
       .value = {column(1, time), timestamp, call(Function::kWindowStart, time.type)}}};
  const Window window = Window::interval(10, 20);
  EXPECT_THAT(run({{11, "", word(17), window}}),
              ElementsAre(Element{17, "", word(11) + word(17) + word(10), window}));
  EXPECT_THAT([&] { values_from({word(17)}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("not an interval")));
}

TEST_F(Expressions, ANewTimestampMustBeOneOfBeams) {
  const Field time = field(FieldType::kDateTime, /*nullable=*/true);
  plan.values = {{time}};
  plan.branches = {{.steps = {{SetTimestampSpec{column(0, time)}, "Stamp"}}}};
  EXPECT_EQ(run({{0, "", some(word(kMinTimestamp))}}).at(0).timestamp, kMinTimestamp);
  EXPECT_THAT([&] { values_from({null()}); },
              ThrowsMessage<std::runtime_error>(
                  HasSubstr("'Stamp' failed: a row's new timestamp is null")));
  for (const Timestamp outside : {kMinTimestamp - 1, kMaxTimestamp + 1}) {
    EXPECT_THAT([&] { values_from({some(word(outside))}); },
                ThrowsMessage<std::runtime_error>(HasSubstr("outside Beam's bounds")));
  }
}

// The bytes are those that Java's PackedFields writes for 2024-02-29 and for 1969-12-31.
TEST_F(Expressions, ADateIsStoredAsBeamEncodesIt) {
  const Field date = field(FieldType::kDate);
  const std::string leap_day = "\x03\xc6\x9a\x01";
  const std::string day_before_1970 = "\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
  plan.values = {{date}};
  plan.branches = {{.value = {of_int64(Function::kCast, {column(0, date)}),
                              integer(19782, date.type), integer(-1, date.type)}}};
  EXPECT_THAT(
      values_from({leap_day, day_before_1970}),
      ElementsAre(word(19782) + leap_day + day_before_1970, word(-1) + leap_day + day_before_1970));
}

TEST_F(Expressions, AKernelMayMakeText) {
  const Field name = field(FieldType::kString, /*nullable=*/true);
  const std::vector<Expression> arguments{string("ab"), column(0)};
  const Binder binder({Field()});
  const EvaluatorRef repeat = scalar_function<std::string_view, std::string_view, int64_t>(
      {"REPEAT",
       Function{},
       name.type,
       name.nullable,
       arguments,
       {binder.bind(arguments[0]), binder.bind(arguments[1])}},
      [](ScratchArena& arena, std::string_view part, int64_t times) {
        std::string whole;
        for (; times > 0; --times) whole += part;
        return arena.copy(whole);
      });
  CountingBatch batch;
  ScratchArena arena(allocator);
  ColumnCache cache(binder.slot_count());
  cache.begin_branch(3);
  const ColumnVector result = repeat->evaluate({batch, arena, cache}, Selection::first(3));
  EXPECT_THAT(result.not_null(Selection::first(3), arena).size(), 3);
  EXPECT_EQ(result.values<std::string_view>()[0], "");
  EXPECT_EQ(result.values<std::string_view>()[1], "ab");
  EXPECT_EQ(result.values<std::string_view>()[2], "abab");
}

TEST_F(Expressions, ScratchMemoryDoesNotGrowWithTheBranches) {
  const Expression sum = of_int64(Function::kAdd, {column(0), integer(1)});
  plan.branches.assign(500, {.steps = {{FilterSpec{test(Function::kLess, {sum, column(0)})}}}});
  EXPECT_THAT(values_from(std::vector(kMaxBatchRows, word(1))), IsEmpty());
  EXPECT_LT(allocator.peak_bytes(), 2 << 20);
}

TEST_F(Expressions, WrongTypesAreRefused) {
  const Expression yes = integer(1, FieldType::kBoolean);
  const Expression unknown = null_of(FieldType::kInt64);
  const auto not_nullable = [](Expression expression) {
    expression.nullable = false;
    return expression;
  };
  const std::vector<std::pair<Expression, std::string>> cases{
      {column(0, field(FieldType::kString)), "column 0 has the wrong type"},
      {integer(128, FieldType::kByte), "not a value of its type"},
      {integer(2, FieldType::kBoolean), "not a value of its type"},
      {integer(1, FieldType::kString), "not a value of its type"},
      {real(0.1, FieldType::kFloat), "not a value of its type"},
      {string("a", FieldType::kDouble), "not a value of its type"},
      {not_nullable(unknown), "not a value of its type"},
      {of_int64(static_cast<Function>(-7), {}), "unknown function -7"},
      {of_int64(Function::kAdd, {column(0)}), "ADD has the wrong number"},
      {of_int64(Function::kAdd, {column(0), real(1)}), "ADD must have the type"},
      {not_nullable(of_int64(Function::kAdd, {column(0), unknown})), "must be nullable"},
      {call(Function::kNegate, FieldType::kString, {string("")}), "only for numbers"},
      {test(Function::kLess, {column(0), string("")}), "LESS has an argument of the wrong"},
      {of_int64(Function::kLess, {column(0), column(0)}), "LESS has a result of the wrong"},
      {test(Function::kAnd, {yes}), "two or more"},
      {test(Function::kOr, {yes, column(0)}), "OR has an argument of the wrong"},
      {test(Function::kIn, {column(0), column(0)}), "list of literals"},
      {test(Function::kIn, {column(0), unknown}), "list of literals"},
      {of_int64(Function::kCase, {yes, column(0)}), "CASE takes pairs"},
      {of_int64(Function::kCase, {column(0), column(0), column(0)}), "not a BOOLEAN"},
      {not_nullable(of_int64(Function::kCase, {yes, unknown, column(0)})), "must be nullable"},
      {not_nullable(of_int64(Function::kCoalesce, {unknown})), "must be nullable"},
      {of_int64(Function::kCast, {string("1")}), "CAST converts only"},
      {of_int64(Function::kSaturatingCast, {real(1)}), "argument of the wrong type"},
      {of_int64(Function::kTimestamp, {}), "result of the wrong type"}};
  for (const auto& [expression, message] : cases) {
    EXPECT_THAT(refusal_of(expression), HasSubstr(message));
  }
  plan.branches = {{.steps = {{FilterSpec{column(0)}}}}};
  EXPECT_THAT(refusal(), HasSubstr("must be a BOOLEAN"));
  plan.branches = {{.steps = {{SetTimestampSpec{column(0)}}}}};
  EXPECT_THAT(refusal(), HasSubstr("must be a DATETIME"));
  plan.branches = {{.steps = {{ComputeSpec{column(1)}}}}};
  EXPECT_THAT(refusal(), HasSubstr("do not have"));
}

// Each column uses the one before twice, so evaluating it afresh each time would never end.
TEST_F(Expressions, DepthIsLimitedThroughComputedColumns) {
  plan.branches.resize(1);
  const auto extend_to = [&](size_t columns) {
    BranchSpec& branch = plan.branches[0];
    for (auto last = static_cast<uint32_t>(branch.steps.size()); last < columns; ++last) {
      branch.steps.push_back({ComputeSpec{of_int64(Function::kAdd, {column(last), column(last)})}});
      branch.value = {column(last + 1)};
    }
  };
  extend_to(62);
  EXPECT_THAT(values_from({word(1)}), ElementsAre(word(int64_t{1} << 62)));
  extend_to(Binder::kMaxDepth);
  EXPECT_THAT(refusal(), HasSubstr("nested more than"));
}

}  // namespace
}  // namespace streambox::rows_testing
