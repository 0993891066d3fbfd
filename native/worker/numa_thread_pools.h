#pragma once

#include <memory>
#include <vector>

#include "worker/cpu_layout.h"
#include "worker/executor.h"

namespace streambox {

// An executor that has a thread pool (a oneTBB task arena) for each NUMA node, with a thread pinned
// to each processor. Borrows the layout. All work must have finished before it is destroyed.
class NumaThreadPools final : public Executor {
 public:
  explicit NumaThreadPools(const CpuLayout& layout);
  ~NumaThreadPools() override;

  // The work goes to the arena that has the least unfinished work per thread.
  void enqueue(std::function<void()> work) override;
  uint32_t thread_count() const override { return thread_count_; }

 private:
  class Arena;
  struct ThreadLimit;

  uint32_t thread_count_ = 0;
  std::unique_ptr<ThreadLimit> limit_;
  std::vector<std::unique_ptr<Arena>> thread_pools_;
};

}  // namespace streambox
