#pragma once

#include <cstddef>

namespace streambox {

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kSmallPageBytes = size_t{4} << 10;
inline constexpr size_t kHugePageBytes = size_t{2} << 20;
// Blocks of at least this size come from mmap and not from malloc, so that releasing one really
// shrinks the process.
inline constexpr size_t kMinMappedBytes = size_t{64} << 10;

// A kind of memory that slabs are drawn from. Implementations are thread-safe and do not enforce a
// job's budget, which the SlabAllocator does.
class MemoryTier {
 public:
  virtual ~MemoryTier() = default;

  // Returns `bytes` (a multiple of kCacheLineBytes) aligned to a cache line, or null if the
  // system refuses. A tier that knows why may throw OutOfMemory instead.
  virtual std::byte* acquire(size_t bytes) = 0;
  virtual void release(std::byte* block, size_t bytes) noexcept = 0;
};

// Returns the tier of ordinary memory, which lives as long as the process.
MemoryTier& dram_tier();

// Helpers for implementations of MemoryTier. map_pages() returns untouched pages, or null if the
// system refuses. They are huge pages if `bytes` fills one and the kernel grants them.
std::byte* map_pages(size_t bytes);
void unmap_pages(std::byte* block, size_t bytes);

}  // namespace streambox
