#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "memory/slab_array.h"
#include "record/bundle.h"

namespace streambox {

// One entry of a key-pointer array (KPA).
struct KeyPointer {
  uint64_t key;
  const Row* row;
};

static_assert(sizeof(KeyPointer) == 16);

// Entries borrowed from a KPA, valid while it lives.
using KpaView = std::span<const KeyPointer>;

// Which part of a row a KPA's keys stand for.
enum class Column {
  kKey,        // resident_key(row)
  kTimestamp,  // timestamp_key(row.timestamp())
  kValueWord,  // row.value_word
};

// Maps timestamps to keys that sort the same way, and back.
constexpr uint64_t timestamp_key(Timestamp timestamp) {
  return static_cast<uint64_t>(timestamp) ^ (uint64_t{1} << 63);
}
constexpr Timestamp timestamp_of_key(uint64_t key) {
  return static_cast<Timestamp>(key ^ (uint64_t{1} << 63));
}

// A key-pointer array: one column of some rows, each with a pointer to its row. Grouping moves
// these 16-byte entries and leaves the rows where they are. A KPA owns its entries and keeps alive
// the bundles they point into. Many threads may read one that no thread changes.
struct Kpa {
  SlabArray<KeyPointer> entries;
  std::vector<BundleRef> bundles;
  Column column = Column::kKey;

  size_t size() const { return entries.size(); }
  KpaView view() const { return {entries.data(), entries.size()}; }
};

}  // namespace streambox
