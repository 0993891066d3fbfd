#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "memory/memory_tier.h"

namespace streambox {

// Cuts blocks out of huge pages from another tier, which it borrows. A huge page goes back once all
// of it is free. Blocks that it does not cut are passed through. Thread-safe.
class Carver final : public MemoryTier {
 public:
  struct Limits {
    size_t smallest_cut_bytes = kSmallPageBytes;
    // A page with one block in use cannot go back, so this bounds what fragmentation can waste.
    size_t max_carved_bytes = SIZE_MAX;
    // It refuses what would have it hold more of the other tier than this.
    size_t max_bytes = SIZE_MAX;
  };

  Carver(MemoryTier& tier, const Limits& limits) : tier_(tier), limits_(limits) {}

  std::byte* acquire(size_t bytes) override;
  void release(std::byte* block, size_t bytes) noexcept override;

 private:
  static constexpr size_t kUnits = kHugePageBytes / kSmallPageBytes;

  struct HugePage {
    std::bitset<kUnits> used;
    size_t longest_gap = kUnits;
  };
  using HugePages = std::map<std::byte*, HugePage>;

  std::byte* cut(size_t units);
  std::byte* pass_through(std::unique_lock<std::mutex>& lock, size_t bytes);
  void mark(HugePages::iterator page, size_t first, size_t units, bool used);

  MemoryTier& tier_;
  const Limits limits_;
  std::mutex mutex_;
  HugePages pages_;
  std::set<std::pair<size_t, std::byte*>> by_longest_gap_;
  size_t held_bytes_ = 0;
};

}  // namespace streambox
