#pragma once

#include <algorithm>
#include <cstdint>

#include "memory/placement.h"

namespace streambox {

// Trades HBM's capacity against DRAM's bandwidth, one step for each sample, so that neither runs
// out while the other has room. If both do, it throttles. Not thread-safe.
class DemandBalance {
 public:
  // Each is a share: of the budget, of the peak bandwidth, and of the target output delay.
  struct Sample {
    double hbm_use;
    double dram_load;
    double delay;
  };

  explicit DemandBalance(uint32_t threads) : threads_(threads), allowance_(threads) {}

  void step(const Sample& sample);

  Knob knob() const { return knob_; }

  bool is_throttling() const { return allowance_ < threads_; }
  // While it is throttling.
  uint32_t max_heavy_tasks() const { return std::max<uint32_t>(allowance_, 1); }
  bool pauses_sources() const { return allowance_ == 0; }

 private:
  void turn_knob(const Sample& sample);
  void throttle(bool both_are_short);

  const uint32_t threads_;
  Knob knob_;
  uint32_t allowance_;
  uint32_t paused_samples_ = 0;
};

}  // namespace streambox
