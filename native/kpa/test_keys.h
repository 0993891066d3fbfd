#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "kpa/kpa.h"
#include "record/resident_key.h"

// Inputs shared by the tests and benchmarks of sort and merge.

namespace streambox::kpa_internal {

inline bool key_less(const KeyPointer& a, const KeyPointer& b) { return a.key < b.key; }

// Returns one of `distinct` keys, which are spread over all 64 bits as resident keys are.
inline uint64_t scrambled_key(std::mt19937_64& random, uint64_t distinct) {
  return scramble(random() % distinct);
}

// Sorts each stretch of `entries` that ends at one of `ends`, which ascend, and returns them.
inline std::vector<KpaView> sort_into_runs(std::span<KeyPointer> entries,
                                           const std::vector<size_t>& ends) {
  std::vector<KpaView> runs;
  size_t begin = 0;
  for (size_t end : ends) {
    const std::span<KeyPointer> run = entries.subspan(begin, end - begin);
    std::sort(run.begin(), run.end(), key_less);
    runs.emplace_back(run);
    begin = end;
  }
  return runs;
}

}  // namespace streambox::kpa_internal
