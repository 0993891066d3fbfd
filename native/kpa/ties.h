#pragma once

#include <cstddef>
#include <span>

#include "kpa/kpa.h"

// A tie is a run of entries with the same resident key. Its rows may still differ in their full
// keys, because the resident key of a long key is only a hash.

namespace streambox::kpa_internal {

// Returns the end of the tie that starts at `begin`.
inline size_t end_of_tie(KpaView sorted, size_t begin) {
  size_t end = begin + 1;
  while (end < sorted.size() && sorted[end].key == sorted[begin].key) ++end;
  return end;
}

// A size code is the size of an inline key, and one fixed marker for every long key.
inline bool same_key(const Row& a, const Row& b) {
  if (a.key_size_code() != b.key_size_code()) return false;
  return a.has_inline_key() ? a.key_word == b.key_word : a.key() == b.key();
}

// How many entries at the front of `tie`, which is not empty, share the first one's full key.
inline size_t count_same_key(KpaView tie) {
  size_t count = 1;
  while (count < tie.size() && same_key(*tie[0].row, *tie[count].row)) ++count;
  return count;
}

void sort_by_full_key(std::span<KeyPointer> tie);

}  // namespace streambox::kpa_internal
