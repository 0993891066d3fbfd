#pragma once

#include <cstddef>
#include <optional>
#include <vector>

struct hwloc_topology;

namespace streambox {

// What memory a machine has, as plain values. Numbers are the system's.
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
    // Several nodes may have the same.
    std::optional<Hbm> hbm;
  };

  // Empty if hwloc is not installed, or cannot read the machine.
  std::vector<Node> nodes;
  bool has_memkind = false;
  // Some or all of the HBM is a cache for DRAM, which only the hardware can place data in.
  bool has_hbm_cache = false;
  // A package is divided into several nodes.
  bool has_sub_numa_clusters = false;
  // Of all the nodes together, if the firmware says.
  std::optional<double> dram_bytes_per_second;

  static MemorySurvey of_this_machine();

  // A node without processors of its own is HBM if hwloc says so or if it is listed. With
  // `is_forced` just those listed are, even if they are DRAM as well.
  static MemorySurvey of(hwloc_topology* topology, const std::vector<unsigned>& listed_hbm,
                         bool is_forced = false);
};

}  // namespace streambox
