#pragma once

#include "kpa/instruction_set.h"

namespace streambox {

#if defined(__x86_64__)
namespace simd_internal {

// `flatten` inlines the loop, which is how it comes to be compiled for this function's target.
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(Loop loop) {
  loop();
}

inline bool has_avx2() {
  static const bool has = active_instruction_set() != "scalar";
  return has;
}

}  // namespace simd_internal
#endif

// Calls `loop`, which should capture by value and be simple enough for the compiler to vectorise.
// It is compiled both for the baseline processor and for AVX2, and the process's instruction set
// decides which runs.
template <typename Loop>
void run_vectorized(Loop loop) {
#if defined(__x86_64__)
  if (simd_internal::has_avx2()) return simd_internal::run_with_avx2(loop);
#endif
  loop();
}

}  // namespace streambox
