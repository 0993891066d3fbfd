#include "rows/binder.h"

#include <algorithm>
#include <cmath>

#include "kpa/simd.h"
#include "rows/column_cache.h"
#include "rows/function_table.h"
#include "rows/integer_range.h"

namespace streambox {
namespace {

class InputColumn final : public Evaluator {
 public:
  explicit InputColumn(size_t index) : index_(index) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    return context.batch.column(index_, rows, context.arena);
  }

 private:
  const size_t index_;
};

class InputTimestamp final : public Evaluator {
 public:
  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    return {context.batch.timestamps(rows, context.arena)};
  }
};

class CachedColumn final : public Evaluator {
 public:
  CachedColumn(size_t slot, FieldType type, EvaluatorRef source)
      : slot_(slot), type_(type), source_(std::move(source)) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    return context.cache.get(slot_, type_, *source_, context, rows);
  }

 private:
  const size_t slot_;
  const FieldType type_;
  const EvaluatorRef source_;
};

// A computed column is evaluated during some later step, but a failure must name its own.
class ComputedColumn final : public Evaluator {
 public:
  ComputedColumn(EvaluatorRef value, std::string step)
      : value_(std::move(value)), step_(std::move(step)) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    try {
      return value_->evaluate(context, rows);
    } catch (const EvaluationError& error) {
      fail_step(step_, error);
    }
  }

 private:
  const EvaluatorRef value_;
  const std::string step_;
};

class CheckedTimestamp final : public Evaluator {
 public:
  explicit CheckedTimestamp(EvaluatorRef value) : value_(std::move(value)) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    const ColumnVector column = value_->evaluate(context, rows);
    for (const size_t row : rows) {
      if (column.is_null(row)) throw EvaluationError("a row's new timestamp is null");
      const Timestamp time = column.values<Timestamp>()[row];
      if (time < kMinTimestamp || time > kMaxTimestamp) {
        throw EvaluationError("a row's new timestamp, " + std::to_string(time) +
                              " ms, is outside Beam's bounds");
      }
    }
    return {column.data};
  }

 private:
  const EvaluatorRef value_;
};

// Repeats a literal for each row, so that kernels need no variants for constants. Held is the type
// that owns the literal, and Value is the column's.
template <typename Value, typename Held = Value>
class Constant final : public Evaluator {
 public:
  explicit Constant(Held value) : value_(std::move(value)) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    const size_t extent = rows.extent();
    auto* const values = context.arena.allocate<Value>(extent);
    const Value value = value_;
    if (4 * rows.size() >= extent) {
      run_vectorized([=] { std::fill_n(values, extent, value); });
    } else {
      for (const size_t row : rows) values[row] = value;
    }
    return {values};
  }

 private:
  const Held value_;
};

class NullConstant final : public Evaluator {
 public:
  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    static constexpr uint8_t kNoneValid[kMaxBatchRows / 8] = {};
    // This is the widest type of value, so the buffer suits any.
    return {context.arena.allocate<std::string_view>(rows.extent()), kNoneValid};
  }
};

bool is_value_of(FieldType type, int64_t value) {
  if (type == FieldType::kBoolean) return value == 0 || value == 1;
  return physical_type(type) == PhysicalType::kInteger && IntegerRange(type).wrap(value) == value;
}

bool is_value_of(FieldType type, double value) {
  return type == FieldType::kDouble ||
         (type == FieldType::kFloat && (std::isnan(value) || static_cast<float>(value) == value));
}

EvaluatorRef bind_literal(const Expression& literal) {
  const auto* const integer = literal.literal<int64_t>();
  if (integer != nullptr && is_value_of(literal.type, *integer)) {
    return std::make_shared<Constant<int64_t>>(*integer);
  }
  const auto* const real = literal.literal<double>();
  if (real != nullptr && is_value_of(literal.type, *real)) {
    return std::make_shared<Constant<double>>(*real);
  }
  const auto* const text = literal.literal<std::string>();
  if (text != nullptr && physical_type(literal.type) == PhysicalType::kText) {
    return std::make_shared<Constant<std::string_view, std::string>>(*text);
  }
  if (literal.literal<std::monostate>() != nullptr && literal.nullable) {
    return std::make_shared<NullConstant>();
  }
  throw std::invalid_argument("a literal is not a value of its type");
}

void check_depth(size_t depth) {
  if (depth <= Binder::kMaxDepth) return;
  throw std::invalid_argument("an expression is nested more than " +
                              std::to_string(Binder::kMaxDepth) + " deep");
}

}  // namespace

Binder::Binder(const std::vector<Field>& input)
    : input_columns_(input.size()),
      timestamp_(cached({std::make_shared<InputTimestamp>(), FieldType::kDateTime})) {
  for (const Field& field : input) {
    add_column(field, std::make_shared<InputColumn>(columns_.size()));
  }
}

bool Binder::is_input_column(const Expression& expression) const {
  const Expression::ColumnRef* const column = expression.column();
  return column != nullptr && column->index < input_columns_ &&
         columns_[column->index].nullable == expression.nullable;
}

void Binder::add_computed_column(const Expression& value, const std::string& step) {
  Bound bound = bind(value, 0);
  // Another name for a column needs no slot of its own.
  if (value.column() == nullptr) {
    bound.evaluator = std::make_shared<ComputedColumn>(std::move(bound.evaluator), step);
    bound = cached(std::move(bound));
  }
  columns_.push_back(std::move(bound));
}

void Binder::add_column(const Field& field, EvaluatorRef source) {
  columns_.push_back(cached({std::move(source), field.type, field.nullable}));
}

void Binder::set_timestamp(const Expression& timestamp) {
  if (timestamp.type != FieldType::kDateTime) {
    throw std::invalid_argument("a new timestamp must be a DATETIME");
  }
  Bound bound = bind(timestamp, 0);
  bound.evaluator = std::make_shared<CheckedTimestamp>(std::move(bound.evaluator));
  timestamp_ = cached(std::move(bound));
}

Binder::Bound Binder::cached(Bound source) {
  check_depth(++source.depth);
  source.evaluator =
      std::make_shared<CachedColumn>(reserve_slot(), source.type, std::move(source.evaluator));
  return source;
}

Binder::Bound Binder::bind(const Expression& expression, size_t level) const {
  check_depth(level);
  if (const auto* column = expression.column()) return bind_column(expression, column->index);
  if (const auto* call = expression.call()) return bind_call(expression, *call, level);
  return {bind_literal(expression), expression.type, expression.nullable};
}

Binder::Bound Binder::bind_column(const Expression& expression, size_t index) const {
  if (index >= columns_.size()) {
    throw std::invalid_argument("an expression refers to a column that its rows do not have");
  }
  Bound column = columns_[index];
  if (column.type != expression.type || (column.nullable && !expression.nullable)) {
    throw std::invalid_argument("a reference to column " + std::to_string(index) +
                                " has the wrong type or nullability");
  }
  column.nullable = expression.nullable;
  return column;
}

Binder::Bound Binder::bind_call(const Expression& expression, const Expression::Call& call,
                                size_t level) const {
  const FunctionDefinition& definition = definition_of(call.function);
  BoundCall bound{.name = definition.name,
                  .function = call.function,
                  .type = expression.type,
                  .nullable = expression.nullable,
                  .arguments = call.arguments,
                  .timestamp = timestamp_.evaluator};
  size_t depth = call.function == Function::kTimestamp ? timestamp_.depth : 0;
  for (const Expression& argument : call.arguments) {
    Bound bound_argument = bind(argument, level + 1);
    depth = std::max(depth, bound_argument.depth);
    bound.evaluators.push_back(std::move(bound_argument.evaluator));
  }
  check_depth(depth + 1);
  return {definition.bind(bound), expression.type, expression.nullable, depth + 1};
}

void fail_step(const std::string& step, const EvaluationError& error) {
  if (step.empty()) throw std::runtime_error(error.what());
  throw StepFailed(step, error);
}

}  // namespace streambox
