#pragma once

#include "memory/memory_tier.h"

namespace streambox {

// A memory tier whose pages are all on one NUMA node of high-bandwidth memory (HBM). It refuses an
// allocation that does not fit on that node. Thread-safe.
//
// memkind's allocator is not used, because on a full node it would either have the process killed
// at the first touch of a page, or silently use another node.
class HbmTier final : public MemoryTier {
 public:
  // `node` is the operating system's number for the NUMA node.
  explicit HbmTier(unsigned node) : node_(node) {}

  std::byte* acquire(size_t bytes) override;
  void release(std::byte* block, size_t bytes) noexcept override { unmap_pages(block, bytes); }

  size_t free_bytes() const;

 private:
  const unsigned node_;
};

}  // namespace streambox
