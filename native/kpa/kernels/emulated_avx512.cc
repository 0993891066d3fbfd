// The AVX-512 kernels over portable intrinsics, so that every machine tests them.

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/blend.h>
#include <simde/x86/avx512/cmpeq.h>
#include <simde/x86/avx512/cmpge.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/permutexvar.h>
#include <simde/x86/avx512/set.h>
#include <simde/x86/avx512/storeu.h>
#include <simde/x86/avx512/unpackhi.h>
#include <simde/x86/avx512/unpacklo.h>

#include "kpa/kernels/avx512_vector.h"

namespace streambox::kpa_internal {

constinit const Kernels kEmulatedAvx512Kernels = avx512_kernels("emulated_avx512");

}  // namespace streambox::kpa_internal
