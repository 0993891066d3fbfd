#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "memory/memory_nodes.h"

namespace streambox {

// Ordinary memory that stands for a tier of some size, and knows which blocks it has given out.
// Thread-safe.
class SimulatedTier final : public MemoryTier {
 public:
  explicit SimulatedTier(size_t bytes = SIZE_MAX) : capacity_bytes(bytes) {}

  std::byte* acquire(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    ++requests;
    if (held_bytes + bytes > capacity_bytes) return nullptr;
    held_bytes += bytes;
    return blocks_.emplace(dram_tier().acquire(bytes), bytes).first->first;
  }

  void release(std::byte* block, size_t bytes) noexcept override {
    const std::lock_guard lock(mutex_);
    held_bytes -= bytes;
    blocks_.erase(block);
    dram_tier().release(block, bytes);
  }

  bool contains(const void* address) const {
    const std::lock_guard lock(mutex_);
    auto block = blocks_.upper_bound(address);
    if (block == blocks_.begin()) return false;
    --block;
    return std::less<const void*>()(address, block->first + block->second);
  }

  // These may be used only while no other thread uses the tier.
  size_t capacity_bytes;
  size_t held_bytes = 0;
  size_t requests = 0;

 private:
  mutable std::mutex mutex_;
  std::map<std::byte*, size_t, std::less<>> blocks_;
};

// A machine whose NUMA nodes all have HBM. Set its fields only while no other thread uses it.
class SimulatedNodes final : public MemoryNodes {
 public:
  explicit SimulatedNodes(size_t hbm_bytes_each, size_t nodes = 1) {
    while (hbm.size() < nodes) hbm.emplace_back(hbm_bytes_each);
  }

  size_t count() const override { return hbm.size(); }
  size_t of_this_thread() const override { return current; }
  MemoryTier* hbm_near(size_t node) const override { return &hbm[node]; }
  size_t free_hbm_bytes() const override { return hbm.size() * hbm[0].capacity_bytes; }
  double peak_dram_bytes_per_second() const override { return peak; }
  std::optional<uint64_t> counted_dram_bytes() const override { return counted; }

  mutable std::deque<SimulatedTier> hbm;
  size_t current = 0;
  double peak = 1e12;
  std::optional<uint64_t> counted;
};

}  // namespace streambox
