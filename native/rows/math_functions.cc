// SQL's mathematical functions, as Java's Math computes them.

#include <algorithm>
#include <cmath>
#include <limits>

#include "rows/integer_range.h"
#include "rows/scalar_function.h"

namespace streambox {
namespace {

// Checks a call of one number that gives a number of the same type.
void require_unary(const BoundCall& call) {
  call.require_signature(call.type, {call.type});
  call.require(call.type != FieldType::kBoolean, "takes a number");
}

EvaluatorRef bind_abs(const BoundCall& call) {
  require_unary(call);
  if (physical_type(call.type) == PhysicalType::kInteger) {
    return vectorized_function<int64_t, int64_t>(
        call, [min = IntegerRange(call.type).min()](int64_t value) {
          return value < 0 && value > min ? -value : value;
        });
  }
  return vectorized_function<double, double>(call, [](double value) { return std::abs(value); });
}

EvaluatorRef bind_sign(const BoundCall& call) {
  require_unary(call);
  if (physical_type(call.type) == PhysicalType::kInteger) {
    return vectorized_function<int64_t, int64_t>(
        call, [](int64_t value) { return std::clamp<int64_t>(value, -1, 1); });
  }
  return vectorized_function<double, double>(call, [](double value) {
    return value == 0 || std::isnan(value) ? value : std::copysign(1.0, value);
  });
}

EvaluatorRef bind_floor(const BoundCall& call) {
  require_unary(call);
  return vectorized_function<double, double>(call, [](double value) { return std::floor(value); });
}

EvaluatorRef bind_ceil(const BoundCall& call) {
  require_unary(call);
  return vectorized_function<double, double>(call, [](double value) { return std::ceil(value); });
}

EvaluatorRef bind_sqrt(const BoundCall& call) {
  call.require_signature(FieldType::kDouble, {FieldType::kDouble});
  return vectorized_function<double, double>(call, [](double value) {
    // The processor's own NaN has its sign bit set, and Java's does not.
    if (value < 0 && std::isfinite(value)) return std::numeric_limits<double>::quiet_NaN();
    return std::sqrt(std::abs(value));
  });
}

int64_t positive_divisor_of(const BoundCall& call) {
  call.require_signature(FieldType::kInt64, {FieldType::kInt64, FieldType::kInt64});
  const int64_t* const divisor = call.arguments[1].literal<int64_t>();
  call.require(divisor != nullptr && *divisor > 0, "takes a positive literal as its divisor");
  return *divisor;
}

EvaluatorRef bind_floor_divide(const BoundCall& call) {
  return scalar_function<int64_t, int64_t, int64_t>(
      call, [divisor = positive_divisor_of(call)](int64_t value, int64_t /*divisor*/) {
        return value / divisor - (value % divisor < 0 ? 1 : 0);
      });
}

EvaluatorRef bind_floor_mod(const BoundCall& call) {
  return scalar_function<int64_t, int64_t, int64_t>(
      call, [divisor = positive_divisor_of(call)](int64_t value, int64_t /*divisor*/) {
        const int64_t remainder = value % divisor;
        return remainder < 0 ? remainder + divisor : remainder;
      });
}

}  // namespace

std::span<const FunctionDefinition> math_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kAbs, "ABS", bind_abs},
      {Function::kSign, "SIGN", bind_sign},
      {Function::kFloor, "FLOOR", bind_floor},
      {Function::kCeil, "CEIL", bind_ceil},
      {Function::kSqrt, "SQRT", bind_sqrt},
      {Function::kFloorDivide, "FLOOR_DIVIDE", bind_floor_divide},
      {Function::kFloorMod, "FLOOR_MOD", bind_floor_mod},
  };
  return kFunctions;
}

}  // namespace streambox
