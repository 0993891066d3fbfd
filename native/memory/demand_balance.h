#pragma once

#include <algorithm>
#include <cstdint>

#include "memory/placement.h"

namespace streambox {

// The controller of StreamBox-HBM, which trades the capacity of high-bandwidth memory (HBM) against
// the bandwidth of DRAM. For each sample it moves the Knob, which is the fraction of new slabs that
// go to HBM, by up to one step, so that neither resource runs out while the other has room. If both
// run out, it throttles the job. Not thread-safe.
class DemandBalance {
 public:
  // The HBM in use as a fraction of its budget, DRAM traffic as a fraction of peak bandwidth, and
  // the output delay as a fraction of its target.
  struct Sample {
    double hbm_use;
    double dram_load;
    double delay;
  };

  explicit DemandBalance(uint32_t threads) : threads_(threads), heavy_task_limit_(threads) {}

  void step(const Sample& sample);

  Knob knob() const { return knob_; }

  bool is_throttling() const { return heavy_task_limit_ < threads_; }
  // How many tasks that are heavy on DRAM bandwidth may run at once while is_throttling().
  uint32_t max_heavy_tasks() const { return std::max<uint32_t>(heavy_task_limit_, 1); }
  bool pauses_sources() const { return heavy_task_limit_ == 0; }

 private:
  void turn_knob(const Sample& sample);
  void throttle(bool both_are_scarce);

  const uint32_t threads_;
  Knob knob_;
  // The limit on tasks that are heavy on DRAM bandwidth. It equals `threads_` when nothing is
  // throttled, and 0 when the sources are paused too.
  uint32_t heavy_task_limit_;
  uint32_t paused_samples_ = 0;
};

}  // namespace streambox
