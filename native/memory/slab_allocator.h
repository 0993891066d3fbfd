#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "memory/memory_tier.h"

namespace streambox {

class SlabAllocator;

// The job needs more memory than its budget, or than the system will give.
class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Sole owner of an uninitialised, cache-line-aligned block. Must not outlive its allocator.
class Slab {
 public:
  Slab() = default;
  Slab(Slab&& other) noexcept { swap(other); }
  Slab& operator=(Slab&& other) noexcept {
    Slab(std::move(other)).swap(*this);
    return *this;
  }
  ~Slab();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  friend class SlabAllocator;
  Slab(SlabAllocator* owner, std::byte* data, size_t size)
      : owner_(owner), data_(data), size_(size) {}

  void swap(Slab& other) noexcept {
    std::swap(owner_, other.owner_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  SlabAllocator* owner_ = nullptr;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Hands out slabs in size classes (powers of two and the midpoints between them) and keeps freed
// ones for reuse. Slabs in use never exceed the budget, and kept ones are given back to the tier
// before the two together would. Thread-safe, with a lock for each class.
class SlabAllocator {
 public:
  static constexpr size_t kSmallestSlabBytes = 128;

  SlabAllocator(MemoryTier& tier, size_t budget_bytes);
  ~SlabAllocator();

  // Returns at least `bytes`, or throws OutOfMemory.
  Slab allocate(size_t bytes);

  size_t budget_bytes() const { return budget_bytes_; }
  size_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  size_t peak_bytes() const { return peak_bytes_.load(std::memory_order_relaxed); }

 private:
  friend class Slab;

  // Free blocks are chained through their first word, so freeing never allocates.
  struct alignas(kCacheLineBytes) FreeList {
    std::mutex mutex;
    std::byte* head = nullptr;
  };

  void charge(size_t bytes);
  std::byte* pop_free(size_t size_class);
  void trim_to(size_t held_bytes);
  void recycle(std::byte* block, size_t bytes) noexcept;

  MemoryTier& tier_;
  const size_t budget_bytes_;
  std::atomic<size_t> used_bytes_ = 0;
  std::atomic<size_t> peak_bytes_ = 0;
  std::atomic<size_t> free_bytes_ = 0;
  std::array<FreeList, 112> free_lists_;
};

}  // namespace streambox
