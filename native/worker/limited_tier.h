#pragma once

#include <atomic>
#include <string>

#include "memory/memory_tier.h"
#include "memory/slab_allocator.h"

namespace streambox {

// Keeps all jobs together within the worker's memory, since their budgets may add up to more.
// Thread-safe; borrows the tier behind it.
class LimitedTier final : public MemoryTier {
 public:
  LimitedTier(MemoryTier& tier, size_t limit_bytes) : tier_(tier), limit_bytes_(limit_bytes) {}

  std::byte* acquire(size_t bytes) override {
    const bool fits = (held_bytes_ += bytes) <= limit_bytes_;
    std::byte* const block = fits ? tier_.acquire(bytes) : nullptr;
    if (block == nullptr) held_bytes_ -= bytes;
    if (!fits) {
      throw OutOfMemory("the worker's jobs have used up its " + std::to_string(limit_bytes_) +
                        " bytes; raise its --memory");
    }
    return block;
  }

  void release(std::byte* block, size_t bytes) noexcept override {
    tier_.release(block, bytes);
    held_bytes_ -= bytes;
  }

  size_t limit_bytes() const { return limit_bytes_; }
  size_t held_bytes() const { return held_bytes_; }

 private:
  MemoryTier& tier_;
  const size_t limit_bytes_;
  std::atomic<size_t> held_bytes_ = 0;
};

}  // namespace streambox
