#pragma once

#include <span>

#include "kpa/kernels/kernels.h"

namespace streambox::kpa_internal {

// Merges sorted runs into `merged`, which is as long as all of them together and overlaps none.
// Scratch space comes from `allocator`.
void merge_runs(const Kernels& kernels, SlabAllocator& allocator, std::span<const KpaView> runs,
                std::span<KeyPointer> merged);

}  // namespace streambox::kpa_internal
