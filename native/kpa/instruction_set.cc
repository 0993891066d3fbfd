#include "kpa/instruction_set.h"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace streambox {
namespace kpa_internal {
namespace {

const Kernels& find_kernels(std::string_view name) {
  std::string choices;
  for (const Kernels* kernels : supported_kernels()) {
    if (kernels->name == name) return *kernels;
    choices.append(choices.empty() ? "" : ", ").append(kernels->name);
  }
  throw std::invalid_argument("STREAMBOX_ISA asks for the instruction set '" + std::string(name) +
                              "', but this processor runs only: " + choices);
}

const Kernels& default_kernels() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in the engine changes the environment
  const char* name = std::getenv("STREAMBOX_ISA");
  if (name == nullptr || *name == '\0') return *supported_kernels().back();
  return find_kernels(name);
}

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported = {&kScalarKernels};
#ifdef __x86_64__
  // These built-ins also check that the operating system saves the vector registers.
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2")) supported.push_back(&kAvx2Kernels);
  if (__builtin_cpu_supports("avx512f")) supported.push_back(&kAvx512Kernels);
#endif
  return supported;
}

const Kernels& active_kernels() {
  static const Kernels& chosen = default_kernels();
  return chosen;
}

}  // namespace kpa_internal

std::string_view active_instruction_set() { return kpa_internal::active_kernels().name; }

}  // namespace streambox
