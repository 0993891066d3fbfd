#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace streambox {

// Pointers to some packed rows, and a selection vector that says which of them are still wanted. A
// row plan's filters and look-ups narrow the selection and add pointers, and no field is copied
// until the branch writes its output. Borrows the rows.
class RowBatch {
 public:
  static constexpr size_t kMaxRows = 256;

  using Index = uint16_t;
  // A pointer for each row, by the row's index in the batch.
  using Pointers = std::array<const char*, kMaxRows>;
  // An 8-byte value for each selected row, by the row's position in the selection.
  using Words = std::array<uint64_t, kMaxRows>;

  // A row has several parts: its value, its key, and its match in each look-up.
  explicit RowBatch(size_t parts) : parts_(parts) {}

  Pointers& part(size_t index) { return parts_[index]; }
  const Pointers& part(size_t index) const { return parts_[index]; }

  std::span<const Index> selected() const { return {selection_.data(), selected_count_}; }

  void select_first(size_t count) {
    std::iota(selection_.begin(), selection_.begin() + count, Index{0});
    selected_count_ = count;
  }

  // Keeps only the selected rows for whose index `keep` returns true.
  template <typename Keep>
  void narrow(Keep keep) {
    size_t kept = 0;
    // Writing every index avoids a branch that a selective test would often mispredict.
    for (const Index index : selected()) {
      selection_[kept] = index;
      kept += keep(index) ? 1 : 0;
    }
    selected_count_ = kept;
  }

 private:
  std::vector<Pointers> parts_;
  std::array<Index, kMaxRows> selection_;
  size_t selected_count_ = 0;
};

}  // namespace streambox
