#include "rows/dictionary_groups.h"

#include <array>
#include <cstring>

#include "rows/simd.h"

namespace streambox {
namespace {

// Work that is done once for each group costs about as much as this many rows do.
constexpr size_t kMinRowsPerCombination = 32;
constexpr size_t kMaxCombinations = kMaxBatchRows / kMinRowsPerCombination;

// Numbers each row's combination of codes, as if the codes were its digits.
const uint8_t* combine_codes(std::span<const ColumnVector> columns, size_t extent,
                             ScratchArena& arena) {
  auto* const combinations = arena.allocate<uint8_t>(extent);
  std::memset(combinations, 0, extent);
  for (const ColumnVector& column : columns) {
    run_vectorized([=, codes = column.dictionary->codes,
                    base = static_cast<uint32_t>(column.dictionary->size)] {
      uint8_t* __restrict const out = combinations;
      for (size_t row = 0; row < extent; ++row) {
        out[row] = static_cast<uint8_t>(out[row] * base + codes[row]);
      }
    });
  }
  return combinations;
}

}  // namespace

std::span<const Selection> group_by_dictionary(std::span<const ColumnVector> columns,
                                               Selection rows, ScratchArena& arena) {
  size_t count = 1;
  for (const ColumnVector& column : columns) {
    if (column.dictionary == nullptr) return {};
    count *= column.dictionary->size;
    if (count * kMinRowsPerCombination > rows.size()) return {};
  }
  const uint8_t* const combinations = combine_codes(columns, rows.extent(), arena);
  std::array<RowIndex*, kMaxCombinations> starts{};
  for (size_t index = 0; index < count; ++index) {
    starts[index] = arena.allocate<RowIndex>(rows.size());
  }
  std::array<RowIndex*, kMaxCombinations> ends = starts;
  for (const RowIndex row : rows) *ends[combinations[row]]++ = row;

  auto* const groups = arena.allocate<Selection>(count);
  size_t group_count = 0;
  for (size_t index = 0; index < count; ++index) {
    const size_t size = ends[index] - starts[index];
    if (size > 0) groups[group_count++] = {starts[index], size};
  }
  return {groups, group_count};
}

}  // namespace streambox
