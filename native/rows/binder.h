#pragma once

#include <string>
#include <vector>

#include "rows/evaluator.h"
#include "rows/expression.h"

namespace streambox {

// Checks the expressions of one branch of a row plan, and makes their evaluators. It knows the
// columns that the branch has so far. Every column is made lazily, and kept in a slot of a
// ColumnCache. The evaluators outlive the binder. Not thread-safe.
//
// A method that takes an expression throws std::invalid_argument if that is invalid.
class Binder {
 public:
  // Evaluation recurses, so this limits the depth of an expression, counting the depth of the
  // computed columns that it refers to.
  static constexpr size_t kMaxDepth = 400;

  // `input` has a field for each column of the batches. Each branch starts with a copy of this
  // binder, so that the branches share those columns' slots.
  explicit Binder(const std::vector<Field>& input);

  EvaluatorRef bind(const Expression& expression) const { return bind(expression, 0).evaluator; }

  // Whether the expression is one of the input's columns, with that column's own nullability.
  bool is_input_column(const Expression& expression) const;

  // Adds a column that has the value of an expression. If that fails, the error names `step`.
  void add_computed_column(const Expression& value, const std::string& step);
  // Adds a column that `source` makes.
  void add_column(const Field& field, EvaluatorRef source);

  const EvaluatorRef& timestamp() const { return timestamp_.evaluator; }
  // Evaluating the new timestamp() fails for a null, or for a time outside Beam's bounds.
  void set_timestamp(const Expression& timestamp);

  size_t reserve_slot() { return (*slot_count_)++; }
  // The number of slots that this binder and all its copies have used.
  size_t slot_count() const { return *slot_count_; }

 private:
  struct Bound {
    EvaluatorRef evaluator;
    FieldType type = FieldType::kInt64;
    bool nullable = false;
    size_t depth = 1;
  };

  // `level` is the number of calls that enclose the expression.
  Bound bind(const Expression& expression, size_t level) const;
  Bound bind_column(const Expression& expression, size_t index) const;
  Bound bind_call(const Expression& expression, const Expression::Call& call, size_t level) const;
  Bound cached(Bound source);

  std::shared_ptr<size_t> slot_count_ = std::make_shared<size_t>();
  size_t input_columns_;
  std::vector<Bound> columns_;
  Bound timestamp_;
};

// Throws StepFailed, or std::runtime_error if the step that had the error has no name. The
// steps that follow do not catch that, although it may be one of them that asked for the value.
[[noreturn]] void fail_step(const std::string& step, const EvaluationError& error);

}  // namespace streambox
