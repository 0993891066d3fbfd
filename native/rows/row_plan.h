#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "operators/field_aggregates_spec.h"
#include "record/schema.h"
#include "rows/expression.h"
#include "rows/row_input.h"
#include "window/window_assigner.h"

// A row plan, from the messages in proto/rows.proto. It has not been checked.

namespace streambox {

// Keeps the rows for which the condition is true.
struct FilterSpec {
  Expression condition;
};

// A join with a constant table, whose rows have `schema`. It adds a column for each of their
// fields. The entries' keys and rows are packed.
struct LookUpSpec {
  struct Entry {
    std::string key;
    std::string row;
  };

  std::vector<Expression> key;
  Schema schema;
  std::vector<Entry> entries;
  // The table row to use if no entry matches. Without it, a row that has no match is dropped.
  std::optional<std::string> unmatched;
};

// Adds a column, which is computed only for the rows that need it.
struct ComputeSpec {
  Expression value;
};

// Gives the rows a new timestamp.
struct SetTimestampSpec {
  Expression timestamp;
};

struct StepSpec {
  std::variant<FilterSpec, LookUpSpec, ComputeSpec, SetTimestampSpec> kind;
  // The transform that the message of a failure names.
  std::string name;
};

// The windows that a branch gives its output. With kKeep, rows stay in their input's windows.
struct WindowingSpec {
  enum class Kind { kKeep, kGlobal, kFixed, kSliding, kSessions };

  Kind kind = Kind::kKeep;
  // Set only for fixed and sliding windows.
  std::optional<WindowAssigner> assigner;
};

// The aggregates of the grouping that a branch feeds, and that grouping's assigner if it has one.
struct PartialAggregateSpec {
  FieldAggregatesSpec aggregates;
  std::optional<WindowAssigner> assigner;
};

// Some steps, after which `key` and `value` are written as packed rows to the output that has the
// number `port`. Every row goes through each branch. A branch's columns are numbered: the input's,
// and then those that its steps add.
struct BranchSpec {
  uint32_t port = 0;
  std::vector<StepSpec> steps;
  WindowingSpec windows;
  std::vector<Expression> key;
  std::vector<Expression> value;
  std::optional<PartialAggregateSpec> partial_aggregate;
  // The transform that is blamed if a key, value or partial result cannot be computed.
  std::string consumer;
};

struct RowPlan {
  // The input's columns are the fields of `keys`, and then those of `values`.
  Schema values;
  Schema keys;
  // If this is empty, each input row's key and value are packed rows of those schemas.
  RowInputFactory input;
  std::vector<BranchSpec> branches;
  // Whether each input row is a scan range, which stands for very many rows of a file.
  bool is_scan = false;
  // Whether the input opens the local files that its rows name.
  bool opens_files = false;
};

}  // namespace streambox
