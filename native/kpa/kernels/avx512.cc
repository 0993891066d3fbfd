// GCC 12 warns about the operands that its own intrinsics leave undefined on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kpa/kernels/avx512_vector.h"

namespace streambox::kpa_internal {

constinit const Kernels kAvx512Kernels = avx512_kernels("avx512");

}  // namespace streambox::kpa_internal
