#pragma once

#include <cstddef>

#include "kpa/kpa.h"

// The inner loops of sort and merge, once for each instruction set. They keep no state, allocate
// nothing, and need no alignment beyond an entry's own.

namespace streambox::kpa_internal {

// The most KPA entries that any kernel sorts at once.
inline constexpr size_t kMaxBlock = 32;

struct Kernels {
  const char* name;

  // How many entries sort_block takes: at most kMaxBlock.
  size_t block_size;

  // Sorts block_size entries into `to`, which does not overlap them. Trailing entries with the key
  // UINT64_MAX keep their places, so padding is never confused with a real entry of that key.
  void (*sort_block)(const KeyPointer* from, KeyPointer* to);

  // Merges two sorted runs into `to`, which overlaps neither.
  void (*merge)(const KeyPointer* left, const KeyPointer* left_end, const KeyPointer* right,
                const KeyPointer* right_end, KeyPointer* to);

  // With more runs than this, sorting them afresh is quicker than merging them two at a time.
  size_t max_runs_to_merge;
};

extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
// The AVX-512 source built over portable intrinsics. Linked into tests only.
extern const Kernels kEmulatedAvx512Kernels;

}  // namespace streambox::kpa_internal
