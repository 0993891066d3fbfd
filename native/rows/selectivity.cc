#include "rows/selectivity.h"

#include <algorithm>

namespace streambox {
namespace {

constexpr double kEqualitySelectivity = 0.1;
constexpr double kRangeSelectivity = 1.0 / 3;
constexpr double kMaxListSelectivity = 0.5;
constexpr double kMinSelectivity = 1e-6;

// A condition of any other form is taken to pass every row.
double selectivity_of(const Expression& condition) {
  const Expression::Call* const call = condition.call();
  if (call == nullptr) return 1;
  double product = 1;
  switch (call->function) {
    case Function::kAnd:
      for (const Expression& operand : call->arguments) product *= selectivity_of(operand);
      return product;
    case Function::kOr:
      for (const Expression& operand : call->arguments) product *= 1 - selectivity_of(operand);
      return 1 - product;
    case Function::kEqual:
      return kEqualitySelectivity;
    case Function::kIn:
      return std::min(kEqualitySelectivity * static_cast<double>(call->arguments.size() - 1),
                      kMaxListSelectivity);
    case Function::kLess:
    case Function::kAtMost:
    case Function::kGreater:
    case Function::kAtLeast:
      return kRangeSelectivity;
    default:
      return 1;
  }
}

}  // namespace

double estimate_selectivity(const BranchSpec& branch) {
  double selectivity = 1;
  for (const StepSpec& step : branch.steps) {
    if (const auto* filter = std::get_if<FilterSpec>(&step.kind)) {
      selectivity *= selectivity_of(filter->condition);
    }
  }
  return std::max(selectivity, kMinSelectivity);
}

}  // namespace streambox
