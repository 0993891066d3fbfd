#pragma once

#include "memory/memory_tier.h"

namespace streambox {

// Pages on one NUMA node. It refuses what does not fit there. Thread-safe.
//
// memkind would instead have the process killed at the first touch, or silently use another node.
class HbmTier final : public MemoryTier {
 public:
  // By the system's number for it.
  explicit HbmTier(unsigned node) : node_(node) {}

  std::byte* acquire(size_t bytes) override;
  void release(std::byte* block, size_t bytes) noexcept override { unmap_pages(block, bytes); }

  size_t free_bytes() const;

 private:
  const unsigned node_;
};

}  // namespace streambox
