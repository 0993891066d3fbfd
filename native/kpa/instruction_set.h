#pragma once

#include <string_view>
#include <vector>

#include "kpa/kernels/kernels.h"

// Chooses, once for the whole process, which instruction set's kernels do the sorting and merging.
// Thread-safe.

namespace streambox {

// Returns "scalar", "avx2" or "avx512". That is the widest set that this processor supports, unless
// the environment variable STREAMBOX_ISA names another. If the variable names a set that the
// processor does not support, this function, sort() and merge() all throw std::invalid_argument.
std::string_view active_instruction_set();

namespace kpa_internal {

// Returns the kernels that this processor supports, narrowest first.
std::vector<const Kernels*> supported_kernels();

const Kernels& active_kernels();

}  // namespace kpa_internal

}  // namespace streambox
