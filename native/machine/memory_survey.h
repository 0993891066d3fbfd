#pragma once

#include <cstddef>
#include <optional>
#include <vector>

struct hwloc_topology;

namespace streambox {

// A machine's NUMA nodes and high-bandwidth memory (HBM), as plain values. The numbers of nodes and
// processors are the operating system's.
struct MemorySurvey {
  struct Hbm {
    unsigned id;
    size_t bytes;
  };

  // A node of ordinary memory, and the processors that are nearest to it.
  struct Node {
    unsigned id;
    size_t bytes;
    std::vector<unsigned> cpus;
    // The HBM near this node. Several nodes may share the same HBM.
    std::optional<Hbm> hbm;
  };

  // The list is empty if hwloc is not installed, or cannot read the machine.
  std::vector<Node> nodes;
  bool has_memkind = false;
  // Whether some or all of the HBM is a cache for DRAM, in which only the hardware can place data.
  bool has_hbm_cache = false;
  // Whether a processor package is divided into several NUMA nodes.
  bool has_sub_numa_clusters = false;
  // The peak bandwidth of all the nodes together, if the firmware reports it.
  std::optional<double> dram_bytes_per_second;

  static MemorySurvey of_this_machine();

  // A node without processors of its own counts as HBM if hwloc says so, or if it is in
  // `listed_hbm`. With `is_forced`, exactly the listed nodes count as HBM, even if they also serve
  // as DRAM.
  static MemorySurvey of(hwloc_topology* topology, const std::vector<unsigned>& listed_hbm,
                         bool is_forced = false);
};

}  // namespace streambox
