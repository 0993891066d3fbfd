#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "memory/huge_page_arena.h"

namespace streambox {

// Allocates the slabs of one memory tier on one NUMA node. Slabs come in size classes (powers of
// two and the midpoints between them), and freed slabs are cached for reuse. A thread takes the
// slabs that it freed itself first. They are likely to be in its own core's cache, whereas to write
// another's it must take each cache line from that core. Thread-safe, with a lock for each free
// list. Borrows the tier.
class SizeClassPool {
 public:
  static constexpr size_t kMinSlabBytes = 128;

  // Rounds `bytes` up to a size class. Every size passed to the other functions must be a result of
  // this one.
  static size_t slab_bytes(size_t bytes);

  SizeClassPool(size_t node, MemoryTier& tier, const HugePageArena::Limits& limits)
      : node_(node), huge_page_arena_(tier, limits) {}
  ~SizeClassPool();

  size_t node() const { return node_; }
  size_t cached_bytes() const { return cached_bytes_; }

  // take_cached() returns null if no slab of that size is cached, and take_new() if the tier
  // refuses.
  std::byte* take_cached(size_t bytes);
  std::byte* take_new(size_t bytes) { return huge_page_arena_.acquire(bytes); }

  // Keeps a freed slab for reuse.
  void cache(std::byte* block, size_t bytes) noexcept;
  // Releases the largest cached slab to the tier. Returns false if no slab was cached.
  bool release_one();

 private:
  // Free blocks are chained through their first word, so freeing never allocates.
  struct alignas(kCacheLineBytes) FreeList {
    std::mutex mutex;
    // It changes only under the lock, and is atomic so that an empty list can be skipped without.
    std::atomic<std::byte*> head = nullptr;
  };

  // These classes reach past the largest possible budget.
  static constexpr size_t kSizeClasses = 112;
  // Threads are dealt to the stripes in turn. With more stripes, a thread that frees nothing would
  // have more lists to search.
  static constexpr size_t kStripes = 16;

  std::array<std::array<FreeList, kStripes>, kSizeClasses> free_lists_;
  const size_t node_;
  HugePageArena huge_page_arena_;
  std::atomic<size_t> cached_bytes_ = 0;
};

}  // namespace streambox
