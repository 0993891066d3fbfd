#include "memory/memory_tier.h"

#include <sys/mman.h>

#include <cstdlib>

namespace streambox {
namespace {

// Large blocks bypass malloc so that releasing one really shrinks the process.
constexpr size_t kSmallestMappedBytes = size_t{64} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;

class DramTier final : public MemoryTier {
 public:
  std::byte* acquire(size_t bytes) override {
    if (bytes < kSmallestMappedBytes) {
      return static_cast<std::byte*>(std::aligned_alloc(kCacheLineBytes, bytes));
    }
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr): libc's macro
    if (bytes >= kHugePageBytes) madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(block);
  }

  void release(std::byte* block, size_t bytes) noexcept override {
    if (bytes < kSmallestMappedBytes) {
      std::free(block);
    } else {
      munmap(block, bytes);
    }
  }
};

}  // namespace

MemoryTier& dram_tier() {
  // Never destroyed: a host's threads may still run while the process exits.
  static auto* const tier = new DramTier;
  return *tier;
}

}  // namespace streambox
