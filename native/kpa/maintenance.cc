#include "kpa/maintenance.h"

#include <utility>

#include "kpa/prefetch.h"

namespace streambox {

Kpa extract(SlabAllocator& allocator, BundleRef bundle, std::span<const Row> rows, Column column) {
  return extract(allocator, std::move(bundle), std::span(&rows, 1), column);
}

Kpa extract(SlabAllocator& allocator, BundleRef bundle,
            std::span<const std::span<const Row>> ranges, Column column) {
  size_t size = 0;
  for (std::span<const Row> rows : ranges) size += rows.size();

  Kpa kpa{SlabArray<KeyPointer>(allocator, size), {}, column};
  kpa.bundles.push_back(std::move(bundle));
  KeyPointer* next = kpa.entries.data();
  for (std::span<const Row> rows : ranges) {
    for (const Row& row : rows) *next++ = {column_key(row, column), &row};
  }
  return kpa;
}

std::array<Kpa, 2> extract_either_side(SlabAllocator& allocator, const BundleRef& bundle,
                                       std::span<const std::span<const Row>> ranges,
                                       Timestamp boundary) {
  size_t size = 0;
  size_t earlier_size = 0;
  for (std::span<const Row> rows : ranges) {
    size += rows.size();
    for (const Row& row : rows) earlier_size += row.timestamp() < boundary ? 1 : 0;
  }
  std::array<Kpa, 2> sides{Kpa{SlabArray<KeyPointer>(allocator, earlier_size), {bundle}},
                           Kpa{SlabArray<KeyPointer>(allocator, size - earlier_size), {bundle}}};
  KeyPointer* earlier = sides[0].entries.data();
  KeyPointer* later = sides[1].entries.data();
  for (std::span<const Row> rows : ranges) {
    for (const Row& row : rows) {
      // This avoids a branch, which rows that are out of order would make unpredictable.
      const size_t is_later = row.timestamp() < boundary ? 0 : 1;
      *std::array{earlier, later}[is_later] = {resident_key(row), &row};
      earlier += 1 - is_later;
      later += is_later;
    }
  }
  return sides;
}

// Replaces the key of each entry with another column of its row.
void key_swap(Kpa& kpa, Column column) {
  kpa_internal::for_each_prefetched(
      std::span<KeyPointer>(kpa.entries),
      [column](KeyPointer& entry) { entry.key = column_key(*entry.row, column); });
  kpa.column = column;
}

void materialize(KpaView entries, BundleWriter& writer) {
  kpa_internal::for_each_prefetched(
      entries, [&writer](const KeyPointer& entry) { writer.append_copy(*entry.row); });
}

}  // namespace streambox
