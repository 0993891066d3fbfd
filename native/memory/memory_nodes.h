#pragma once

#include <cstdint>
#include <optional>

#include "memory/memory_tier.h"

namespace streambox {

// A machine's NUMA nodes that have processors, and the HBM near each. As it stands, it is a machine
// with one node and no HBM. Thread-safe.
class MemoryNodes {
 public:
  virtual ~MemoryNodes() = default;

  virtual size_t count() const { return 1; }
  // A thread that is not pinned may have moved by the time this returns.
  virtual size_t of_this_thread() const { return 0; }

  // Null if there is none. It lives as long as this.
  virtual MemoryTier* hbm_near(size_t /*node*/) const { return nullptr; }
  virtual size_t free_hbm_bytes() const { return 0; }

  // These matter only if there is HBM. The count is of all traffic, by the memory controllers.
  virtual double peak_dram_bytes_per_second() const { return 0; }
  virtual std::optional<uint64_t> counted_dram_bytes() const { return std::nullopt; }

  static const MemoryNodes& uniform() {
    static const auto* const nodes = new MemoryNodes;
    return *nodes;
  }
};

}  // namespace streambox
