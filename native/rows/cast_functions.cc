// Conversions between primitive types, which wrap around, saturate or fail if a value does not fit.

#include <algorithm>
#include <cmath>

#include "rows/integer_range.h"
#include "rows/scalar_function.h"

namespace streambox {
namespace {

class NotNullCast final : public Evaluator {
 public:
  explicit NotNullCast(EvaluatorRef value) : value_(std::move(value)) {}

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    const ColumnVector column = value_->evaluate(context, rows);
    if (column.not_null(rows, context.arena).size() < rows.size()) {
      throw EvaluationError("it needs a value where a row has null");
    }
    return {column.data};
  }

 private:
  const EvaluatorRef value_;
};

// Java gives the nearest long or int, and 0 for NaN. It narrows that int to make a short or a byte.
EvaluatorRef bind_real_to_integer(const BoundCall& call) {
  const IntegerRange range(call.type);
  const IntegerRange nearest = range.max() < INT32_MAX ? IntegerRange(FieldType::kInt32) : range;
  return vectorized_function<int64_t, double>(call, [range, nearest](double value) -> int64_t {
    const auto least = static_cast<double>(nearest.min());
    if (std::isnan(value)) return 0;
    if (value <= least) return range.wrap(nearest.min());
    return range.wrap(value >= -least ? nearest.max() : static_cast<int64_t>(value));
  });
}

// The call's result must be nullable if its argument is.
EvaluatorRef bind_conversion(const BoundCall& call) {
  const FieldType from = call.arguments[0].type;
  if (from == call.type) return call.evaluators[0];
  call.require(
      physical_type(from) != PhysicalType::kText && physical_type(call.type) != PhysicalType::kText,
      "converts only numbers, booleans and times");
  if (physical_type(from) == PhysicalType::kReal) {
    if (call.type == FieldType::kDouble) return call.evaluators[0];
    if (call.type != FieldType::kFloat) return bind_real_to_integer(call);
    return vectorized_function<double, double>(
        call, [](double value) { return double{static_cast<float>(value)}; });
  }
  if (call.type == FieldType::kDouble) {
    return vectorized_function<double, int64_t>(
        call, [](int64_t value) { return static_cast<double>(value); });
  }
  if (call.type == FieldType::kFloat) {
    // Going through a double would round twice.
    return vectorized_function<double, int64_t>(
        call, [](int64_t value) { return double{static_cast<float>(value)}; });
  }
  const IntegerRange range(call.type);
  if (range.max() >= IntegerRange(from).max()) return call.evaluators[0];
  return vectorized_function<int64_t, int64_t>(
      call, [range](int64_t value) { return range.wrap(value); });
}

EvaluatorRef bind_cast(const BoundCall& call) {
  call.require(call.arguments.size() == 1, "takes one argument");
  if (call.nullable || !call.arguments[0].nullable) return bind_conversion(call);
  BoundCall nullable_call = call;
  nullable_call.nullable = true;
  return std::make_shared<NotNullCast>(bind_conversion(nullable_call));
}

EvaluatorRef bind_saturating_cast(const BoundCall& call) {
  return vectorized_function<int64_t, int64_t>(
      call, [least = IntegerRange(call.type).min(), most = IntegerRange(call.type).max()](
                int64_t value) { return std::clamp(value, least, most); });
}

EvaluatorRef bind_checked_cast(const BoundCall& call) {
  const IntegerRange range(call.type);
  call.require(range.max() <= INT32_MAX, "gives an integer of at most 32 bits");
  call.require(call.arguments.size() == 1, "takes one argument");
  if (physical_type(call.arguments[0].type) != PhysicalType::kReal) {
    return scalar_function<int64_t, int64_t>(call, [range](int64_t value) {
      if (range.wrap(value) != value) throw_out_of_range(value);
      return value;
    });
  }
  return scalar_function<int64_t, double>(
      call, [below = static_cast<double>(range.min() - 1),
             above = static_cast<double>(range.max() + 1)](double value) {
        if (value <= below || value >= above) throw_out_of_range(value);
        return std::isnan(value) ? 0 : static_cast<int64_t>(value);
      });
}

}  // namespace

std::span<const FunctionDefinition> cast_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kCast, "CAST", bind_cast},
      {Function::kSaturatingCast, "SATURATING_CAST", bind_saturating_cast},
      {Function::kCheckedCast, "CHECKED_CAST", bind_checked_cast},
  };
  return kFunctions;
}

}  // namespace streambox
