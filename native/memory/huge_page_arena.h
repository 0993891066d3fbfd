#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "memory/memory_tier.h"

namespace streambox {

// Allocates blocks out of huge pages from another tier, which it borrows, so that slabs smaller
// than a huge page also save TLB misses. A huge page goes back to the tier once all of it is free.
// Requests that are too small or too large for the arena are passed through to the tier.
// Thread-safe.
class HugePageArena final : public MemoryTier {
 public:
  struct Limits {
    // Smaller blocks are passed through.
    size_t min_block_bytes = kSmallPageBytes;
    // The most that the arena's huge pages may add up to. A page with even one block in use cannot
    // be released, so this bounds what fragmentation can waste.
    size_t max_arena_bytes = SIZE_MAX;
    // The most memory that the arena may take from the other tier, counting blocks that were passed
    // through. The arena refuses any request beyond that.
    size_t max_bytes = SIZE_MAX;
  };

  HugePageArena(MemoryTier& tier, const Limits& limits) : tier_(tier), limits_(limits) {}

  std::byte* acquire(size_t bytes) override;
  void release(std::byte* block, size_t bytes) noexcept override;

 private:
  // A huge page is allocated in units of one small page.
  static constexpr size_t kUnits = kHugePageBytes / kSmallPageBytes;

  struct HugePage {
    std::bitset<kUnits> used;
    // The length of the longest run of free units.
    size_t longest_gap = kUnits;
  };
  using HugePages = std::map<std::byte*, HugePage>;

  std::byte* allocate_in_page(size_t units);
  std::byte* pass_through(std::unique_lock<std::mutex>& lock, size_t bytes);
  void mark(HugePages::iterator page, size_t first, size_t units, bool used);

  MemoryTier& tier_;
  const Limits limits_;
  std::mutex mutex_;
  HugePages pages_;
  // The pages, ordered by their longest run of free units, for a best-fit search.
  std::set<std::pair<size_t, std::byte*>> by_longest_gap_;
  // All that has been taken from the other tier, including the blocks that were passed through.
  size_t held_bytes_ = 0;
};

}  // namespace streambox
