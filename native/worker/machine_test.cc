#include <gmock/gmock.h>
#include <sched.h>

#include <latch>
#include <mutex>

#include "worker/limited_tier.h"
#include "worker/numa_thread_pools.h"

// TBB frees its record of an observer on its own threads, which may not run again before the exit.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:tbb::detail::r1::observe";
}

namespace streambox {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

// The machine is in hwloc's synthetic notation, where "pu" is a hardware thread. It is shaped like
// an Intel Knights Landing with two sub-NUMA clusters: each has a node of DRAM, and a node of HBM
// beside it.
TEST(CpuLayout, GivesEachProcessorToOneNodeAndListsCoresFirst) {
  const CpuLayout layout("group:2 [numa(memory=8GB)] [numa(memory=1GB)] core:2 pu:2");
  EXPECT_THAT(layout.nodes(), ElementsAre(FieldsAre(0, ElementsAre(0, 2, 1, 3)),
                                          FieldsAre(2, ElementsAre(4, 6, 5, 7))));
}

// Occupies every thread of the pools at once, and returns the processors that each may run on.
std::vector<cpu_set_t> occupy(NumaThreadPools& pools) {
  std::vector<cpu_set_t> allowed(pools.thread_count());
  const auto started = std::make_shared<std::latch>(pools.thread_count() + 1);
  for (cpu_set_t& cpus : allowed) {
    pools.enqueue([&cpus, started] {
      sched_getaffinity(0, sizeof cpus, &cpus);
      started->arrive_and_wait();
    });
  }
  started->arrive_and_wait();
  return allowed;
}

TEST(NumaThreadPools, PinAThreadToEachProcessor) {
  const CpuLayout layout;
  NumaThreadPools pools(layout);
  cpu_set_t covered{};
  for (const cpu_set_t& cpus : occupy(pools)) {
    EXPECT_EQ(CPU_COUNT(&cpus), 1);
    CPU_OR(&covered, &covered, &cpus);
  }
  EXPECT_EQ(CPU_COUNT(&covered), pools.thread_count());
}

TEST(NumaThreadPools, FillEveryNode) {
  const CpuLayout layout("numa:3 core:2 pu:1");
  NumaThreadPools pools(layout);
  EXPECT_EQ(occupy(pools).size(), 6);
}

TEST(LimitedTier, HoldsAllItsJobsToOneLimit) {
  constexpr size_t kMebibyte = 1 << 20;
  LimitedTier tier(dram_tier(), 3 * kMebibyte);
  std::byte* const block = tier.acquire(2 * kMebibyte);
  EXPECT_THAT([&] { tier.acquire(2 * kMebibyte); },
              testing::ThrowsMessage<OutOfMemory>(testing::HasSubstr("--memory")));
  EXPECT_EQ(tier.held_bytes(), 2 * kMebibyte);
  tier.release(block, 2 * kMebibyte);
  EXPECT_EQ(tier.held_bytes(), 0);
}

}  // namespace
}  // namespace streambox
