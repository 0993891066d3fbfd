#include <gtest/gtest.h>

#include <vector>

#include "memory/slab_allocator.h"
#include "testing/simulated_nodes.h"

namespace streambox {
namespace {

// Tests which tier a slab goes to. In this file a node is a NUMA node, and `machine.current` is the
// one that the thread runs on. A knob is {low, high}: how many twentieths of low-urgency and of
// high-urgency tasks' slabs go to HBM.
class PlacementTest : public testing::Test {
 protected:
  static constexpr size_t kSlabBytes = 64 << 10;

  void start(const HbmSettings& settings = {}) {
    allocator.emplace(dram, 1 << 30, machine, settings);
  }

  // Keeps `count` new slabs, and returns how many of them are in this node's HBM.
  int take(size_t count, Urgency urgency, Structure structure = Structure::kKpas) {
    const UrgencyScope scope(urgency);
    int in_hbm = 0;
    for (; count > 0; --count) {
      const std::byte* data = slabs.emplace_back(allocator->allocate(kSlabBytes, structure)).data();
      EXPECT_NE(machine.hbm[machine.current].contains(data), dram.contains(data));
      in_hbm += dram.contains(data) ? 0 : 1;
    }
    return in_hbm;
  }

  SimulatedTier dram;
  SimulatedNodes machine{/*hbm_bytes_each=*/64 << 20, /*nodes=*/2};
  std::optional<SlabAllocator> allocator;
  std::vector<Slab> slabs;
};

TEST_F(PlacementTest, KpasGoToHbmAndRecordsToDramUnlessOverridden) {
  start();
  // The default HBM budget is just under three quarters of the machine's 128 MiB.
  EXPECT_EQ(allocator->hbm_budget_bytes() >> 20, 95);
  EXPECT_EQ(take(5, Urgency::kLow), 5);
  EXPECT_EQ(take(5, Urgency::kUrgent, Structure::kRecords), 0);
  EXPECT_EQ(allocator->dram_bytes_allocated(), 5 * kSlabBytes);
  slabs.clear();
  HbmSettings swapped;
  swapped.of(Structure::kKpas) = Placement::kDram;
  swapped.of(Structure::kRecords) = Placement::kHbm;
  start(swapped);
  allocator->set_knob({0, 0});
  EXPECT_EQ(take(5, Urgency::kUrgent), 0);
  EXPECT_EQ(take(5, Urgency::kLow, Structure::kRecords), 5);
}

TEST_F(PlacementTest, TheKnobSetsEachUrgencysShare) {
  start();
  allocator->set_knob({5, 15});
  EXPECT_NEAR(take(200, Urgency::kLow), 50, 2);
  EXPECT_NEAR(take(200, Urgency::kHigh), 150, 2);
  allocator->set_knob({0, 0});
  EXPECT_EQ(take(20, Urgency::kHigh), 0);
  EXPECT_EQ(take(20, Urgency::kUrgent), 20);
}

TEST_F(PlacementTest, OnlyUrgentTasksGetTheReserveAndNoneGetsPastTheBudget) {
  // Each of the two nodes has room for 100 slabs, of which a tenth is reserved for urgent tasks.
  start({.budget_bytes = 2 * 100 * kSlabBytes});
  EXPECT_EQ(take(150, Urgency::kHigh), 90);
  EXPECT_EQ(take(150, Urgency::kUrgent), 10);
  EXPECT_EQ(machine.hbm[0].held_bytes, 100 * kSlabBytes);
  EXPECT_EQ(allocator->hbm_use(), 1);
  EXPECT_EQ(allocator->hbm_bytes(), 100 * kSlabBytes);
  slabs.clear();
  EXPECT_EQ(allocator->hbm_use(), 0);
  // Cached slabs make way for slabs of another size.
  EXPECT_TRUE(machine.hbm[0].contains(allocator->allocate(4 << 20, Structure::kKpas).data()));
}

TEST_F(PlacementTest, ABudgetOfZeroUsesNoHbm) {
  start({.budget_bytes = 0});
  EXPECT_EQ(take(5, Urgency::kUrgent), 0);
}

TEST_F(PlacementTest, ANodeThatOthersHaveFilledIsLeftAloneForAWhile) {
  start();
  machine.hbm[0].capacity_bytes = kHugePageBytes;
  EXPECT_EQ(take(100, Urgency::kHigh), kHugePageBytes / kSlabBytes);
  // One huge page was granted and one was refused. The allocator then stopped asking.
  EXPECT_EQ(machine.hbm[0].requests, 2);
  EXPECT_GT(allocator->hbm_use(), 0.85);
  machine.hbm[0].capacity_bytes = 64 << 20;
  // Each call lets the allocator ask for another hundredth of its HBM budget.
  for (int sample = 0; sample < 100; ++sample) allocator->retry_refused_hbm();
  EXPECT_EQ(take(100, Urgency::kHigh), 100);
}

TEST_F(PlacementTest, ASlabIsReusedOnlyOnItsOwnNode) {
  start();
  for (const Structure structure : {Structure::kRecords, Structure::kKpas}) {
    machine.current = 0;
    Slab first = allocator->allocate(kSlabBytes, structure);
    const std::byte* const address = first.data();
    machine.current = 1;
    first = Slab();
    const Slab second = allocator->allocate(kSlabBytes, structure);
    EXPECT_NE(second.data(), address);
    EXPECT_EQ(second.node(), 1);
    machine.current = 0;
    EXPECT_EQ(allocator->allocate(kSlabBytes, structure).data(), address);
  }
}

TEST_F(PlacementTest, CachedSlabsOfBothTiersCountAgainstTheBudget) {
  allocator.emplace(dram, 8 << 20, machine);
  allocator->allocate(3 << 20, Structure::kKpas);
  EXPECT_EQ(machine.hbm[0].held_bytes, 3 << 20);
  allocator->allocate(6 << 20);
  EXPECT_EQ(machine.hbm[0].held_bytes, 0);
}

}  // namespace
}  // namespace streambox
