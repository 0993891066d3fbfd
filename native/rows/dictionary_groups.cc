#include "rows/dictionary_groups.h"

#include <cstring>

#include "kpa/simd.h"

namespace streambox {
namespace {

// Work that is done once for each group costs about as much as this many rows do.
constexpr size_t kMinRowsPerCombination = 32;
constexpr uint8_t kNotSelected = 0xff;
static_assert(kMaxBatchRows / kMinRowsPerCombination <= kNotSelected);

// Numbers each row's combination of codes, as if the codes were its digits. A row that is not
// selected gets kNotSelected.
const uint8_t* combine_codes(std::span<const ColumnVector> columns, Selection rows,
                             ScratchArena& arena) {
  const size_t extent = rows.extent();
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
  if (rows.is_dense()) return combinations;
  auto* const selected = arena.allocate<uint8_t>(extent);
  std::memset(selected, kNotSelected, extent);
  for (const size_t row : rows) selected[row] = combinations[row];
  return selected;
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
  const uint8_t* const combinations = combine_codes(columns, rows, arena);
  auto* const flags = arena.allocate<uint8_t>(rows.extent());
  auto* const groups = arena.allocate<Selection>(count);
  size_t group_count = 0;
  for (size_t combination = 0; combination < count; ++combination) {
    run_vectorized([=, extent = rows.extent(), wanted = static_cast<uint8_t>(combination)] {
      uint8_t* __restrict const out = flags;
      for (size_t row = 0; row < extent; ++row) out[row] = combinations[row] == wanted;
    });
    const Selection group = Selection::of_flags(flags, rows.extent(), arena);
    if (!group.empty()) groups[group_count++] = group;
  }
  return {groups, group_count};
}

}  // namespace streambox
