#pragma once

#include <array>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "memory/slab_allocator.h"

namespace streambox {

// Lets the standard containers of keyed state draw on the budget. Small blocks are cut from slabs
// and reused, and go back to the allocator only with the pool; larger ones are slabs of their own.
// Not thread-safe. Must outlive its containers, and not its allocator.
class Pool final : public std::pmr::memory_resource {
 public:
  explicit Pool(SlabAllocator& allocator) : allocator_(allocator) {}

  SlabAllocator& allocator() const { return allocator_; }

  // What is allocated from it, and what it keeps from the budget for that.
  size_t live_bytes() const { return small_bytes_ + other_bytes_; }
  size_t held_bytes() const { return slab_bytes_ + other_bytes_; }

  // Has those include slabs that its users own themselves, since they may outlive it.
  void count_in(size_t bytes) { other_bytes_ += bytes; }
  void count_out(size_t bytes) { other_bytes_ -= bytes; }

 private:
  static constexpr size_t kGrainBytes = 16;
  static constexpr size_t kLargestSmallBytes = 512;

  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* block, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  static size_t grains(size_t bytes) { return bytes == 0 ? 1 : (bytes - 1) / kGrainBytes + 1; }

  SlabAllocator& allocator_;
  std::vector<Slab> slabs_;
  size_t slab_bytes_ = 0;
  size_t uncut_bytes_ = 0;
  std::unordered_map<void*, Slab> large_blocks_;
  size_t small_bytes_ = 0;
  size_t other_bytes_ = 0;
  // By size in grains, chained through each block's first word.
  std::array<void*, kLargestSmallBytes / kGrainBytes + 1> free_blocks_{};
};

}  // namespace streambox
