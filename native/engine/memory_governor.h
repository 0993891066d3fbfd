#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/delay_stopwatch.h"
#include "engine/host.h"
#include "engine/plan.h"
#include "memory/demand_balance.h"

namespace streambox {

// Samples a job's use of high-bandwidth memory (HBM) and DRAM and its output delay, and gives the
// samples to a DemandBalance. That controller moves the knob, and throttles the job if HBM capacity
// and DRAM bandwidth both run out. Without HBM it does nothing. Not thread-safe; borrows all that
// it is given.
class MemoryGovernor {
 public:
  static constexpr auto kSamplePeriod = std::chrono::milliseconds(10);

  MemoryGovernor(const Plan& plan, const WatermarkGraph& watermarks, const MemoryNodes& machine,
                 SlabAllocator& allocator);

  // The engine has no thread to keep time with, so it calls this whenever it is asked for work or
  // given output.
  void sample_if_due(Host& host) {
    if (allocator_.hbm_budget_bytes() == 0) return;
    if (const Instant now = host.now(); now >= last_sample_ + kSamplePeriod) sample(now);
  }
  // The next time at which throttled work might be admitted.
  Instant next_change() const {
    return balance_.is_throttling() ? last_sample_ + kSamplePeriod : Instant::max();
  }

  bool pauses_sources() const { return balance_.pauses_sources(); }
  // A heavy task is one that is limited by DRAM bandwidth.
  bool admits_heavy_task() const {
    return !balance_.is_throttling() || heavy_tasks_ < balance_.max_heavy_tasks();
  }
  void begin_heavy_task() { ++heavy_tasks_; }
  void end_heavy_task() { --heavy_tasks_; }

  // A line for the job's log. It is empty if there is no HBM and none was asked for.
  std::string describe() const;

 private:
  void sample(Instant now);
  uint64_t dram_traffic_bytes() const;
  Instant::duration output_delay(Instant now);

  const Plan& plan_;
  const WatermarkGraph& watermarks_;
  const MemoryNodes& machine_;
  SlabAllocator& allocator_;
  // Whether DRAM traffic is read from the memory controllers' counters, rather than estimated.
  const bool has_counters_;
  DemandBalance balance_;
  // One for each grouping.
  std::vector<DelayStopwatch> stopwatches_;
  Instant last_sample_;
  std::optional<uint64_t> last_traffic_bytes_;
  // A moving average of DRAM traffic, as a fraction of the machine's peak bandwidth.
  double dram_load_ = 0;
  uint32_t heavy_tasks_ = 0;
};

}  // namespace streambox
