#include "operators/task_memory_limit.h"

#include <gtest/gtest.h>

#include "testing/scratch_directory.h"

namespace streambox {
namespace {

TEST(TaskMemoryLimit, FewerRowsAreAllowedAtOnceAndMoreOnlyByDoubling) {
  const ScratchDirectory directory;
  SpillArea area(directory.path, SpillPolicy::for_budget(64 << 20, 1));
  TaskMemoryLimit budget({&area});
  ASSERT_EQ(budget.bytes(), 4 << 20);

  budget.begin_task(1000);
  budget.end_task(2, 1000 + (2 << 20), 0);
  EXPECT_EQ(budget.max_rows(), 4);

  budget.begin_task(1000);
  budget.end_task(4, 1000, 0);
  EXPECT_EQ(budget.max_rows(), 8);
}

TEST(TaskMemoryLimit, WhatATaskSpilledOrRetainedCountsAsGrowth) {
  const ScratchDirectory directory;
  SpillArea area(directory.path, SpillPolicy::for_budget(64 << 20, 1));
  TaskMemoryLimit budget({&area});
  budget.begin_task(0);
  EXPECT_FALSE(budget.is_exceeded(budget.bytes()));
  ASSERT_TRUE(budget.is_exceeded(budget.bytes() + 1));

  budget.note_spilled(0);
  budget.end_task(10, 0, budget.bytes());
  EXPECT_EQ(budget.max_rows(), 5);
}

}  // namespace
}  // namespace streambox
