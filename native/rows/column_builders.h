#pragma once

#include <span>
#include <variant>
#include <vector>

#include "rows/column_vector.h"

namespace streambox {

// Makes a column for each of some fields, for a reader that goes a row at a time. For one thread at
// a time; borrows the fields and the allocator.
class ColumnBuilders {
 public:
  ColumnBuilders(std::span<const Field> fields, SlabAllocator& allocator)
      : fields_(fields), arena_(allocator) {}

  std::span<const Field> fields() const { return fields_; }
  // Memory for text that must last as long as the columns.
  ScratchArena& arena() { return arena_; }

  // Frees the columns, and makes new ones that have room for `rows`.
  void reset(size_t rows) {
    builders_.clear();
    arena_.reset();
    for (const Field& field : fields_) {
      with_physical_type(field.type, [&]<typename Value>(Value) {
        builders_.emplace_back(ColumnBuilder<Value>(arena_, rows));
      });
    }
  }

  // Value must be the field's PhysicalType. Text is not copied.
  template <typename Value>
  void set(size_t field, size_t row, Value value) {
    std::get<ColumnBuilder<Value>>(builders_[field]).set(row, value);
  }

  // Returns the array that set() writes to, for a loop over many rows.
  template <typename Value>
  Value* values(size_t field) {
    return std::get<ColumnBuilder<Value>>(builders_[field]).values();
  }

  void set_null(size_t field, size_t row) {
    std::visit([row](auto& builder) { builder.set_null(row); }, builders_[field]);
  }

  ColumnVector column(size_t field) const {
    return std::visit([](const auto& builder) { return builder.column(); }, builders_[field]);
  }

 private:
  using AnyBuilder =
      std::variant<ColumnBuilder<int64_t>, ColumnBuilder<double>, ColumnBuilder<std::string_view>>;

  const std::span<const Field> fields_;
  ScratchArena arena_;
  std::vector<AnyBuilder> builders_;
};

}  // namespace streambox
