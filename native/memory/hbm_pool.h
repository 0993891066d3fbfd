#pragma once

#include <algorithm>
#include <atomic>

#include "memory/shelf.h"

namespace streambox {

// A shelf of HBM that holds no more than its budget. Thread-safe; borrows the tier.
class HbmPool {
 public:
  HbmPool(size_t node, MemoryTier& tier, size_t budget_bytes)
      : shelf_(node, tier, {.max_bytes = budget_bytes}),
        budget_bytes_(budget_bytes),
        capacity_bytes_(budget_bytes) {}

  Shelf& shelf() { return shelf_; }
  size_t used_bytes() const { return used_bytes_; }
  // The budget, or less for a while after a refusal.
  size_t capacity_bytes() const { return capacity_bytes_; }

  // Null if there is no room. Calls `before_growing` unless a kept slab will do.
  template <typename BeforeGrowing>
  std::byte* take(size_t bytes, BeforeGrowing before_growing) {
    if (used_bytes_.fetch_add(bytes) + bytes <= capacity_bytes_) {
      if (std::byte* const block = shelf_.take_kept(bytes)) return block;
      before_growing();
      do {
        if (std::byte* const block = shelf_.take_new(bytes)) return block;
      } while (shelf_.release_one());
      // Other processes have the rest of the node, or the pool is in fragments.
      capacity_bytes_ = std::min(used_bytes() - 1, budget_bytes_);
    }
    used_bytes_ -= bytes;
    return nullptr;
  }

  void give_back(std::byte* block, size_t bytes) noexcept {
    shelf_.keep(block, bytes);
    used_bytes_ -= bytes;
  }

  // Lets it ask for a little more of what was refused.
  void retry_refused() {
    capacity_bytes_ = std::min(capacity_bytes_ + budget_bytes_ / 100, budget_bytes_);
  }

 private:
  Shelf shelf_;
  const size_t budget_bytes_;
  std::atomic<size_t> capacity_bytes_;
  std::atomic<size_t> used_bytes_ = 0;
};

}  // namespace streambox
