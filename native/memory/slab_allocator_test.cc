#include "memory/slab_allocator.h"

#include <gmock/gmock.h>

#include <cstring>
#include <thread>
#include <vector>

namespace streambox {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class CountingTier final : public MemoryTier {
 public:
  std::byte* acquire(size_t bytes) override {
    if (refuse) return nullptr;
    held += bytes;
    return dram_tier().acquire(bytes);
  }
  void release(std::byte* block, size_t bytes) noexcept override {
    held -= bytes;
    dram_tier().release(block, bytes);
  }

  std::atomic<size_t> held = 0;
  bool refuse = false;
};

TEST(SlabAllocator, RoundsUpByAtMostHalfAndAligns) {
  SlabAllocator allocator(dram_tier(), 1 << 24);
  for (size_t bytes = 128; bytes < (1 << 22); bytes += bytes / 7 + 1) {
    const Slab slab = allocator.allocate(bytes);
    EXPECT_GE(slab.size(), bytes);
    EXPECT_LE(slab.size(), bytes + bytes / 2);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(slab.data()) % kCacheLineBytes, 0);
    EXPECT_EQ(allocator.used_bytes(), slab.size());
  }
  EXPECT_EQ(allocator.used_bytes(), 0);
}

TEST(SlabAllocator, ReusesAFreedSlab) {
  SlabAllocator allocator(dram_tier(), 1 << 20);
  const std::byte* first = allocator.allocate(4096).data();
  EXPECT_EQ(allocator.allocate(4000).data(), first);
}

TEST(SlabAllocator, AThreadReusesItsOwnSlabsBeforeAnothers) {
  SlabAllocator allocator(dram_tier(), 1 << 20);
  Slab own = allocator.allocate(4096);
  Slab others = allocator.allocate(4096);
  const std::vector<std::byte*> expected = {own.data(), others.data()};
  own = Slab();
  // Threads share free lists in turn, so of two new threads at least one has a list of its own.
  bool takes_own_first = false;
  for (int attempt = 0; attempt < 2 && !takes_own_first; ++attempt) {
    std::thread([&others] { others = Slab(); }).join();
    own = allocator.allocate(4096);
    others = allocator.allocate(4096);
    takes_own_first = own.data() == expected[0] && others.data() == expected[1];
    if (!takes_own_first) std::swap(own, others);
    own = Slab();
  }
  EXPECT_TRUE(takes_own_first);
}

TEST(SlabAllocator, RefusesPastTheBudgetAndRecovers) {
  SlabAllocator allocator(dram_tier(), 8192);
  Slab held = allocator.allocate(8192);
  EXPECT_THAT([&] { allocator.allocate(1); },
              ThrowsMessage<OutOfMemory>(HasSubstr("budget of 8192 bytes")));
  EXPECT_THROW(allocator.allocate(SIZE_MAX), OutOfMemory);
  held = Slab();
  EXPECT_EQ(allocator.allocate(1).size(), 128);
  EXPECT_EQ(allocator.peak_bytes(), 8192);
}

TEST(SlabAllocator, CachedSlabsCountAgainstTheBudget) {
  CountingTier tier;
  {
    SlabAllocator allocator(tier, 1 << 20);
    for (size_t bytes = 1 << 10; bytes <= (1 << 20); bytes *= 2) {
      allocator.allocate(bytes);
      EXPECT_LE(tier.held, 1 << 20);
    }
  }
  EXPECT_EQ(tier.held, 0);
}

TEST(SlabAllocator, ReportsTheSystemsRefusalWithoutChargingIt) {
  CountingTier tier;
  tier.refuse = true;
  SlabAllocator allocator(tier, 1 << 20);
  EXPECT_THAT([&] { allocator.allocate(256); },
              ThrowsMessage<OutOfMemory>(HasSubstr("system refused 256 bytes")));
  EXPECT_EQ(allocator.used_bytes(), 0);
}

TEST(SlabAllocator, NeverGivesOneSlabToTwoThreads) {
  SlabAllocator allocator(dram_tier(), 1 << 20);
  std::vector<std::jthread> threads(8);
  for (size_t id = 0; id < threads.size(); ++id) {
    threads[id] = std::jthread([&allocator, id] {
      for (size_t round = 0; round < 2000; ++round) {
        const Slab slab = allocator.allocate(128 << (round % 4));
        std::memset(slab.data(), static_cast<int>(id), slab.size());
        std::this_thread::yield();
        ASSERT_EQ(slab.data()[0], static_cast<std::byte>(id));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(allocator.used_bytes(), 0);
}

}  // namespace
}  // namespace streambox
