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

void key_swap(Kpa& kpa, Column column) {
  kpa_internal::for_each_prefetched(
      std::span<KeyPointer>(kpa.entries),
      [column](KeyPointer& entry) { entry.key = column_key(*entry.row, column); });
  kpa.column = column;
}

void materialize(KpaView entries, BundleWriter& writer) {
  kpa_internal::for_each_prefetched(entries, [&writer](const KeyPointer& entry) {
    writer.append(entry.row->timestamp(), entry.row->key(), entry.row->value());
  });
}

}  // namespace streambox
