#pragma once

#include <array>
#include <span>

#include "kpa/kpa.h"
#include "record/bundle_writer.h"
#include "record/resident_key.h"

// The primitives that convert between bundles and KPAs. Each runs on the calling thread, and those
// that take an allocator may throw OutOfMemory.

namespace streambox {

inline uint64_t column_key(const Row& row, Column column) {
  if (column == Column::kKey) return resident_key(row);
  return column == Column::kTimestamp ? timestamp_key(row.timestamp()) : row.value_word;
}

// Makes a KPA of `rows`, in order. They must lie within `bundle`, which the KPA keeps alive.
Kpa extract(SlabAllocator& allocator, BundleRef bundle, std::span<const Row> rows, Column column);

// Makes one KPA of several ranges of one bundle, one after another.
Kpa extract(SlabAllocator& allocator, BundleRef bundle,
            std::span<const std::span<const Row>> ranges, Column column);

// Makes two KPAs of Column::kKey. The first has the rows whose timestamps are before `boundary`,
// and the second has the rest. Both keep the rows' order.
std::array<Kpa, 2> extract_either_side(SlabAllocator& allocator, const BundleRef& bundle,
                                       std::span<const std::span<const Row>> ranges,
                                       Timestamp boundary);

// Replaces each key with another column of its row. Entries stay where they are.
void key_swap(Kpa& kpa, Column column);

// Appends a copy of each entry's row, in order, to the writer's current span. Does not flush.
void materialize(KpaView entries, BundleWriter& writer);

}  // namespace streambox
