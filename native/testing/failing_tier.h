#pragma once

#include <cstdint>

#include "memory/memory_tier.h"

namespace streambox {

// Ordinary memory that refuses one request, and counts the bytes in use. For one thread at a time.
class FailingTier final : public MemoryTier {
 public:
  // Requests are numbered from 0.
  explicit FailingTier(size_t refused_request = SIZE_MAX) : refused_request_(refused_request) {}

  std::byte* acquire(size_t bytes) override {
    if (requests_++ == refused_request_) return nullptr;
    held_bytes_ += bytes;
    return dram_tier().acquire(bytes);
  }
  void release(std::byte* block, size_t bytes) noexcept override {
    held_bytes_ -= bytes;
    dram_tier().release(block, bytes);
  }

  size_t requests() const { return requests_; }
  size_t held_bytes() const { return held_bytes_; }

 private:
  const size_t refused_request_;
  size_t requests_ = 0;
  size_t held_bytes_ = 0;
};

}  // namespace streambox
