#include "memory/demand_balance.h"

#include <gtest/gtest.h>

namespace streambox {
namespace {

constexpr DemandBalance::Sample kHbmIsShort{.hbm_use = 0.9, .dram_load = 0.2};
constexpr DemandBalance::Sample kDramIsShort{.hbm_use = 0.6, .dram_load = 0.95};
constexpr DemandBalance::Sample kBothAreShort{.hbm_use = 0.85, .dram_load = 0.95};

Knob after(DemandBalance& balance, int steps, const DemandBalance::Sample& sample) {
  for (int step = 0; step < steps; ++step) balance.step(sample);
  return balance.knob();
}

TEST(DemandBalance, LowTasksLeaveHbmFirstAndComeBackLast) {
  DemandBalance balance(4);
  EXPECT_EQ(after(balance, 5, {.hbm_use = 0.3}), (Knob{20, 20}));
  EXPECT_EQ(after(balance, 1, kHbmIsShort), (Knob{19, 20}));
  EXPECT_EQ(after(balance, 22, kHbmIsShort), (Knob{0, 17}));
  EXPECT_EQ(after(balance, 9, {.hbm_use = 0.7, .dram_load = 0.7}), (Knob{0, 17}));
  EXPECT_EQ(after(balance, 50, kHbmIsShort), (Knob{0, 0}));
  EXPECT_EQ(after(balance, 21, kDramIsShort), (Knob{1, 20}));
  EXPECT_FALSE(balance.is_throttling());
}

TEST(DemandBalance, HighTasksStayInHbmWithoutHeadroomOnTheDelay) {
  DemandBalance balance(4);
  EXPECT_EQ(after(balance, 50, {0.9, 0.2, 0.91}), (Knob{0, 20}));
  EXPECT_EQ(after(balance, 1, {0.9, 0.2, 0.89}), (Knob{0, 19}));
}

TEST(DemandBalance, ThrottlesTasksBeforeSourcesAndNeverPausesForEver) {
  for (const uint32_t threads : {2, 64, 272}) {
    DemandBalance balance(threads);
    uint32_t tasks = threads;
    for (balance.step(kBothAreShort); !balance.pauses_sources(); balance.step(kBothAreShort)) {
      ASSERT_TRUE(balance.is_throttling());
      ASSERT_LT(balance.max_heavy_tasks(), std::exchange(tasks, balance.max_heavy_tasks()));
    }
    EXPECT_EQ(tasks, 1);
    EXPECT_EQ(balance.max_heavy_tasks(), 1);
    after(balance, 10, kBothAreShort);
    EXPECT_FALSE(balance.pauses_sources());
    after(balance, 25, kHbmIsShort);
    EXPECT_FALSE(balance.is_throttling());
  }
}

}  // namespace
}  // namespace streambox
