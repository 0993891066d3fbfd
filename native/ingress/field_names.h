#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "record/schema.h"

namespace streambox::ingress {

// Finds the field that a column's heading or an object's key stands for.
class FieldNames {
 public:
  struct Match {
    size_t field;
    // If false, the name differs from the field's in case, spaces, underscores or hyphens, and an
    // exact match takes precedence.
    bool is_exact;
  };

  explicit FieldNames(const Schema& schema);

  std::optional<Match> find(std::string_view name) const;

  // Whether `name` starts or ends with the field's name, as "unit_price" and "Price (EUR)" do with
  // "price".
  static bool resembles(std::string_view name, const Field& field);
  // Whether `name` is the field's name followed by a unit or a remark in brackets.
  static bool annotates(std::string_view name, const Field& field);

 private:
  std::unordered_map<std::string, size_t> exact_;
  // Field indexes by name, in lower case and without spaces, underscores or hyphens. An entry is
  // empty if several fields' names are the same in that form.
  std::unordered_map<std::string, std::optional<size_t>> loose_;
};

// The JSON value or the header's column that one field is bound to. Several names may match the
// field, and an exact match wins over a loose one.
template <typename Value>
class FieldBinding {
 public:
  // Binds `value`, unless its name matched loosely and an earlier one matched exactly.
  void offer(const FieldNames::Match& match, const Value& value) {
    if (value_ && is_exact_ && !match.is_exact) return;
    is_ambiguous_ = value_ && is_exact_ == match.is_exact;
    is_exact_ = match.is_exact;
    value_ = value;
  }

  const std::optional<Value>& value() const { return value_; }
  // Whether two names matched the field equally well.
  bool is_ambiguous() const { return is_ambiguous_; }

 private:
  std::optional<Value> value_;
  bool is_exact_ = false;
  bool is_ambiguous_ = false;
};

}  // namespace streambox::ingress
