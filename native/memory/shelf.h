#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "memory/carver.h"

namespace streambox {

// The slabs of one tier on one NUMA node. They come in size classes (powers of two and the
// midpoints between them), and freed ones are kept for reuse. Thread-safe, with a lock for each
// class. Borrows the tier.
class Shelf {
 public:
  static constexpr size_t kSmallestSlabBytes = 128;

  // The size of the class that holds `bytes`. Every other size here must be one of these.
  static size_t slab_bytes(size_t bytes);

  Shelf(size_t node, MemoryTier& tier, const Carver::Limits& limits)
      : node_(node), carver_(tier, limits) {}
  ~Shelf();

  size_t node() const { return node_; }
  size_t kept_bytes() const { return kept_bytes_; }

  // Each is null if there is none to be had.
  std::byte* take_kept(size_t bytes);
  std::byte* take_new(size_t bytes) { return carver_.acquire(bytes); }

  void keep(std::byte* block, size_t bytes) noexcept;
  // Gives the largest kept slab back to the tier. Returns false if there was none.
  bool release_one();

 private:
  // Free blocks are chained through their first word, so freeing never allocates.
  struct alignas(kCacheLineBytes) FreeList {
    std::mutex mutex;
    std::byte* head = nullptr;
  };

  std::array<FreeList, 112> free_lists_;
  const size_t node_;
  Carver carver_;
  std::atomic<size_t> kept_bytes_ = 0;
};

}  // namespace streambox
