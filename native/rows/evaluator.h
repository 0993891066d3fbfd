#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "rows/column_batch.h"

namespace streambox {

// An expression has no value for a row, as when it divides by zero. The message gives only the
// cause, and the row plan adds the name of the step.
class EvaluationError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// An EvaluationError in a step that has a name. A node runs the steps of many transforms, and is
// named after only the first.
class StepFailed : public std::runtime_error {
 public:
  StepFailed(const std::string& step, const std::exception& cause)
      : std::runtime_error("step '" + step + "' failed: " + cause.what()) {}
};

class ColumnCache;

// What expressions are evaluated against. It lasts for one batch, and belongs to one thread.
struct EvaluationContext {
  ColumnBatch& batch;
  // Holds results, and anything else that an evaluator needs while the batch lasts.
  ScratchArena& arena;
  ColumnCache& cache;
};

// An expression that has been checked, and is ready to run over batches. Immutable, and shared by
// all threads.
//
// In both methods `rows` is not empty, and no row outside it can cause an EvaluationError. Both may
// throw BatchTooLarge, so a caller must evaluate all that it needs before it writes any row.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual ColumnVector evaluate(const EvaluationContext& context, Selection rows) const = 0;

  // Returns the rows for which a BOOLEAN expression is true. An evaluator overrides this if it can
  // find them without making a column.
  virtual Selection select(const EvaluationContext& context, Selection rows) const {
    const ColumnVector column = evaluate(context, rows);
    return column.not_null(rows, context.arena)
        .where(context.arena,
               [values = column.values<int64_t>()](size_t row) { return values[row] != 0; });
  }
};

using EvaluatorRef = std::shared_ptr<const Evaluator>;

}  // namespace streambox
