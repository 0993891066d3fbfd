#pragma once

#include <cstdint>
#include <optional>

#include "memory/memory_tier.h"

namespace streambox {

// A machine's NUMA nodes that have processors, and the high-bandwidth memory (HBM) near each. This
// base class describes a machine with one node and no HBM. Thread-safe.
class MemoryNodes {
 public:
  virtual ~MemoryNodes() = default;

  virtual size_t count() const { return 1; }
  // The node that the calling thread runs on. A thread that is not pinned may have moved by the
  // time this returns.
  virtual size_t of_this_thread() const { return 0; }

  // Returns null if the node has no HBM near it. The tier lives as long as this object.
  virtual MemoryTier* hbm_near(size_t /*node*/) const { return nullptr; }
  virtual size_t free_hbm_bytes() const { return 0; }

  // These two matter only if there is HBM. counted_dram_bytes() is all the DRAM traffic that the
  // memory controllers have counted, or nothing if their counters cannot be read.
  virtual double peak_dram_bytes_per_second() const { return 0; }
  virtual std::optional<uint64_t> counted_dram_bytes() const { return std::nullopt; }

  // Returns the description of a machine with one node and no HBM.
  static const MemoryNodes& uniform() {
    static const auto* const nodes = new MemoryNodes;
    return *nodes;
  }
};

}  // namespace streambox
