#include "engine/memory_governor.h"

#include <algorithm>

namespace streambox {
namespace {

using Seconds = std::chrono::duration<double>;

// Where DRAM traffic is estimated from allocations, a slab is taken to be written once and read
// once.
constexpr uint64_t kPassesPerSlab = 2;
// DRAM load is averaged over this time. Traffic comes in bursts, and pausing the sources would
// otherwise look like an idle machine.
constexpr Seconds kLoadAveragingTime = 4 * MemoryGovernor::kSamplePeriod;

}  // namespace

MemoryGovernor::MemoryGovernor(const Plan& plan, const WatermarkGraph& watermarks,
                               const MemoryNodes& machine, SlabAllocator& allocator)
    : plan_(plan),
      watermarks_(watermarks),
      machine_(machine),
      allocator_(allocator),
      has_counters_(allocator.hbm_budget_bytes() > 0 && machine.counted_dram_bytes()),
      balance_(plan.threads) {
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (plan.nodes[id].is<GroupingSpec>()) stopwatches_.emplace_back(plan, id);
  }
}

// Measures the HBM in use, the DRAM traffic and the output delay, each as a fraction of its limit
// or target. From these the controller `balance_` sets the knob, and decides whether to throttle.
void MemoryGovernor::sample(Instant now) {
  const Seconds elapsed = now - std::exchange(last_sample_, now);
  const uint64_t traffic = dram_traffic_bytes();
  const uint64_t before = std::exchange(last_traffic_bytes_, traffic).value_or(traffic);
  const double load = static_cast<double>(traffic - std::min(before, traffic)) / elapsed.count() /
                      machine_.peak_dram_bytes_per_second();
  dram_load_ += (load - dram_load_) * std::min(elapsed / kLoadAveragingTime, 1.0);
  balance_.step(
      {allocator_.hbm_use(), dram_load_, Seconds(output_delay(now)) / plan_.target_delay});
  allocator_.set_knob(balance_.knob());
  allocator_.retry_refused_hbm();
}

uint64_t MemoryGovernor::dram_traffic_bytes() const {
  return has_counters_ ? machine_.counted_dram_bytes().value_or(0)
                       : kPassesPerSlab * allocator_.dram_bytes_allocated();
}

Instant::duration MemoryGovernor::output_delay(Instant now) {
  Instant::duration longest{};
  for (DelayStopwatch& watch : stopwatches_) {
    longest = std::max(longest, watch.read(watermarks_, now));
  }
  return longest;
}

std::string MemoryGovernor::describe() const {
  if (allocator_.hbm_budget_bytes() == 0) {
    return plan_.hbm.budget_bytes.value_or(0) > 0 ? "no HBM found" : "";
  }
  return std::to_string(allocator_.hbm_budget_bytes() >> 20) + " MiB of HBM, DRAM bandwidth " +
         (has_counters_ ? "from the memory controllers" : "counted in software");
}

}  // namespace streambox
