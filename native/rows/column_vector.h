#pragma once

#include <cstring>
#include <string_view>

#include "record/schema.h"
#include "rows/selection.h"

namespace streambox {

// The C++ type of a column's values.
enum class PhysicalType {
  // int64_t. Narrower integers are sign-extended, and a boolean is 0 or 1. A DATETIME is
  // milliseconds since 1970, a DATE is days since 1970, and a TIME is nanoseconds since midnight.
  kInteger,
  // double. A float is widened.
  kReal,
  // std::string_view, for a STRING, BYTES or OPAQUE. It has no length prefix.
  kText,
};

constexpr PhysicalType physical_type(FieldType type) {
  switch (type) {
    case FieldType::kFloat:
    case FieldType::kDouble:
      return PhysicalType::kReal;
    case FieldType::kString:
    case FieldType::kBytes:
    case FieldType::kOpaque:
      return PhysicalType::kText;
    default:
      return PhysicalType::kInteger;
  }
}

// Calls `use` with a value of the C++ type that a column of `type` holds.
template <typename Use>
auto with_physical_type(FieldType type, Use use) {
  switch (physical_type(type)) {
    case PhysicalType::kInteger:
      return use(int64_t{});
    case PhysicalType::kReal:
      return use(double{});
    default:
      return use(std::string_view{});
  }
}

// Says which of a few values each row of a column has, as a dictionary-encoded file does. A value
// may be listed more than once.
struct DictionaryEncoding {
  // An array of the column's PhysicalType.
  const void* values = nullptr;
  size_t size = 0;
  // Each row's index in `values`, by the row's index in the batch.
  const int32_t* codes = nullptr;
};

// A column vector in Arrow's layout: one field of a batch's rows. It borrows its buffers, and the
// bytes that its strings point to.
//
// A column is made for a selection of rows. Both buffers are indexed by a row's index in the batch,
// and can be read up to the selection's extent. They hold arbitrary bytes for a row that is not
// selected, and so does `data` for a null.
struct ColumnVector {
  // An aligned array of the field's PhysicalType.
  const void* data = nullptr;
  // A bit for each row, from the lowest of each byte, which is 0 for a null. If no row is null this
  // should be null, which is faster. It must be null if the field is not nullable.
  const uint8_t* validity = nullptr;
  // This may be set if no row is null. It gives the same values as `data`, and lets work be done
  // once for each distinct value.
  const DictionaryEncoding* dictionary = nullptr;

  template <typename Value>
  const Value* values() const {
    return static_cast<const Value*>(data);
  }

  bool is_null(size_t row) const {
    return validity != nullptr && (validity[row / 8] >> row % 8 & 1) == 0;
  }

  // Returns those of `rows` that are not null.
  Selection not_null(Selection rows, ScratchArena& arena) const {
    if (validity == nullptr) return rows;
    return rows.where(arena, [column = *this](size_t row) { return !column.is_null(row); });
  }
};

// Returns the validity of a value that is null if either of two others is. Each of the three may be
// null, as ColumnVector::validity may.
inline const uint8_t* both_valid(const uint8_t* left, const uint8_t* right, size_t extent,
                                 ScratchArena& arena) {
  if (left == nullptr || right == nullptr) return left == nullptr ? right : left;
  const size_t bytes = (extent + 7) / 8;
  auto* const both = arena.allocate<uint8_t>(bytes);
  for (size_t index = 0; index < bytes; ++index) both[index] = left[index] & right[index];
  return both;
}

// Makes a column in an arena, which it borrows. Rows start with no value, and are not null.
template <typename Value>
class ColumnBuilder {
 public:
  // `extent` is greater than the index of any row that will be set.
  ColumnBuilder(ScratchArena& arena, size_t extent)
      : arena_(arena), values_(arena.allocate<Value>(extent)) {}

  Value* values() const { return values_; }
  void set(size_t row, Value value) { values_[row] = value; }

  void set_null(size_t row) {
    if (validity_ == nullptr) {
      validity_ = arena_.allocate<uint8_t>(kMaxBatchRows / 8);
      std::memset(validity_, 0xff, kMaxBatchRows / 8);
    }
    validity_[row / 8] &= static_cast<uint8_t>(~(1U << row % 8));
  }

  // Sets `rows` to what they are in another column.
  void copy(const ColumnVector& from, Selection rows) {
    for (const size_t row : rows) values_[row] = from.values<Value>()[row];
    if (from.validity == nullptr) return;
    for (const size_t row : rows) {
      if (from.is_null(row)) set_null(row);
    }
  }

  ColumnVector column() const { return {values_, validity_}; }

 private:
  ScratchArena& arena_;
  Value* values_;
  uint8_t* validity_ = nullptr;
};

}  // namespace streambox
