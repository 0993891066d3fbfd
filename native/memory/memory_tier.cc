#include "memory/memory_tier.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

namespace streambox {
namespace {

std::byte* map(size_t bytes) {
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): libc's macro
  return block == MAP_FAILED ? nullptr : static_cast<std::byte*>(block);
}

// Only aligned address ranges get huge pages, so this maps more than it needs and unmaps both ends.
std::byte* map_huge_pages(size_t bytes) {
  std::byte* const mapped = map(bytes + kHugePageBytes);
  if (mapped == nullptr) return nullptr;
  const size_t skipped = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(mapped + skipped + bytes, kHugePageBytes - skipped);
  madvise(mapped + skipped, bytes, MADV_HUGEPAGE);
  return mapped + skipped;
}

class DramTier final : public MemoryTier {
 public:
  std::byte* acquire(size_t bytes) override {
    if (bytes < kMinMappedBytes) {
      return static_cast<std::byte*>(std::aligned_alloc(kCacheLineBytes, bytes));
    }
    return map_pages(bytes);
  }

  void release(std::byte* block, size_t bytes) noexcept override {
    if (bytes < kMinMappedBytes) {
      std::free(block);
    } else {
      unmap_pages(block, bytes);
    }
  }
};

}  // namespace

std::byte* map_pages(size_t bytes) {
  return bytes < kHugePageBytes ? map(bytes) : map_huge_pages(bytes);
}

void unmap_pages(std::byte* block, size_t bytes) { munmap(block, bytes); }

MemoryTier& dram_tier() {
  // The tier is never destroyed, because a host's threads may still run while the process exits.
  static auto* const tier = new DramTier;
  return *tier;
}

}  // namespace streambox
