#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "record/schema.h"
#include "window/window_assigner.h"

// A row plan as plain values. proto/rows.proto says what the fields mean.

namespace streambox {

struct ColumnSpec {
  enum class Conversion { kNone, kConstant, kToDouble, kWrapToInt32, kClampToInt32 };

  static constexpr uint32_t kValuePart = 0;
  static constexpr uint32_t kKeyPart = 1;

  uint32_t part = kValuePart;
  uint32_t field = 0;
  Conversion conversion = Conversion::kNone;
  int64_t constant = 0;
};

struct WhereSpec {
  enum class Test { kEqual, kNotEqual, kLess, kAtMost, kGreater, kAtLeast, kNull, kNotNull };

  ColumnSpec column;
  Test test = Test::kEqual;
  std::string operand;
};

struct LookUpSpec {
  struct Entry {
    std::string key;
    std::string row;
  };

  std::vector<ColumnSpec> key;
  Schema schema;
  std::vector<Entry> entries;
  std::optional<std::string> unmatched;
};

struct WindowingSpec {
  enum class Kind { kKeep, kGlobal, kFixed, kSliding, kSessions };

  Kind kind = Kind::kKeep;
  // Set only for fixed and sliding windows.
  std::optional<WindowAssigner> assigner;
};

struct BranchSpec {
  uint32_t port = 0;
  std::vector<std::variant<WhereSpec, LookUpSpec>> steps;
  WindowingSpec windows;
  std::vector<ColumnSpec> key;
  std::vector<ColumnSpec> value;
};

struct SummarySpec {
  struct Measure {
    uint32_t field = 0;
    // Without a percentile, the measure is the count of distinct values.
    std::optional<double> percentile;
  };

  Schema values;
  std::vector<Measure> measures;
};

struct RowPlan {
  Schema values;
  Schema keys;
  std::optional<SummarySpec> summary;
  std::vector<BranchSpec> branches;
};

}  // namespace streambox
