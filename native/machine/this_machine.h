#pragma once

#include <map>
#include <vector>

#include "machine/bandwidth_counters.h"
#include "machine/hbm_tier.h"
#include "machine/memory_survey.h"
#include "memory/memory_nodes.h"

namespace streambox {

// The NUMA nodes and high-bandwidth memory (HBM) that a MemorySurvey found, in the form that the
// engine allocates from. The survey must have at least one node. Thread-safe.
class SurveyedNodes final : public MemoryNodes {
 public:
  // The peak DRAM bandwidth to assume when the firmware reports none. It is that of Intel's Knights
  // Landing, whose firmware does not report it.
  static constexpr double kAssumedDramBytesPerSecond = 80e9;

  explicit SurveyedNodes(const MemorySurvey& survey);

  size_t count() const override { return hbm_by_node_.size(); }
  size_t of_this_thread() const override;
  MemoryTier* hbm_near(size_t node) const override { return hbm_by_node_[node]; }
  size_t free_hbm_bytes() const override;
  double peak_dram_bytes_per_second() const override { return peak_dram_bytes_per_second_; }
  std::optional<uint64_t> counted_dram_bytes() const override {
    return counters_ ? counters_->bytes() : std::nullopt;
  }

 private:
  const double peak_dram_bytes_per_second_;
  // An id is the operating system's number for a NUMA node. A `node` is an index into the survey's
  // nodes.
  std::map<unsigned, HbmTier> hbm_by_id_;
  std::vector<MemoryTier*> hbm_by_node_;
  std::vector<size_t> node_by_cpu_;
  std::optional<BandwidthCounters> counters_;
};

// Returns this machine's memory nodes, which live as long as the process. The first call surveys
// the machine, unless it has just one node and the user has not set MEMKIND_HBW_NODES.
const MemoryNodes& this_machine();

}  // namespace streambox
