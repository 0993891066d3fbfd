// The functions that give a row's timestamp and the start of its window.

#include "rows/function_table.h"

namespace streambox {
namespace {

class WindowStart final : public Evaluator {
 public:
  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    const Window& window = context.batch.window();
    if (window.kind != Window::Kind::kInterval) {
      throw EvaluationError("a row's window is not an interval, so it has no start");
    }
    const Timestamp start = window.start;
    auto* const values = context.arena.allocate<Timestamp>(rows.extent());
    rows.for_each([=](size_t row) { values[row] = start; });
    return {values};
  }
};

EvaluatorRef bind_timestamp(const BoundCall& call) {
  call.require_signature(FieldType::kDateTime, {});
  return call.timestamp;
}

EvaluatorRef bind_window_start(const BoundCall& call) {
  call.require_signature(FieldType::kDateTime, {});
  return std::make_shared<WindowStart>();
}

}  // namespace

std::span<const FunctionDefinition> window_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kTimestamp, "TIMESTAMP", bind_timestamp},
      {Function::kWindowStart, "WINDOW_START", bind_window_start},
  };
  return kFunctions;
}

}  // namespace streambox
