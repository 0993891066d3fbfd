#pragma once

#include <span>

#include "kpa/kernels/kernels.h"

namespace streambox::kpa_internal {

// Sorts by key, in place. Scratch space comes from `allocator` before any entry moves.
void radix_sort(const Kernels& kernels, SlabAllocator& allocator, std::span<KeyPointer> entries);

}  // namespace streambox::kpa_internal
