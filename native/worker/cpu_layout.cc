#include "worker/cpu_layout.h"

#include <hwloc.h>

#include <algorithm>
#include <stdexcept>

#include "machine/control_groups.h"

namespace streambox {
namespace {

using CpuSet = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

CpuSet new_cpu_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

hwloc_topology_t load_topology(const char* synthetic) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::runtime_error("hwloc could not start");
  if ((synthetic != nullptr && hwloc_topology_set_synthetic(topology, synthetic) != 0) ||
      hwloc_topology_load(topology) != 0) {
    hwloc_topology_destroy(topology);
    throw std::runtime_error("hwloc could not read the machine's topology");
  }
  return topology;
}

// Returns those of the NUMA node's processors that are in `unclaimed`, and removes them from that
// set.
std::vector<unsigned> claim_cpus(hwloc_topology_t topology, hwloc_obj_t node,
                                 hwloc_bitmap_t unclaimed) {
  std::vector<hwloc_obj_t> units;
  for (hwloc_obj_t unit = nullptr; (unit = hwloc_get_next_obj_inside_cpuset_by_type(
                                        topology, node->cpuset, HWLOC_OBJ_PU, unit));) {
    if (hwloc_bitmap_isset(unclaimed, unit->os_index)) units.push_back(unit);
  }
  // A unit is a hardware thread. Each core's first one is listed before any core's second.
  std::ranges::stable_sort(units, {}, &hwloc_obj::sibling_rank);
  std::vector<unsigned> cpus;
  for (hwloc_obj_t unit : units) {
    hwloc_bitmap_clr(unclaimed, unit->os_index);
    cpus.push_back(unit->os_index);
  }
  return cpus;
}

}  // namespace

CpuLayout::CpuLayout(const char* synthetic)
    : topology_(load_topology(synthetic), hwloc_topology_destroy) {
  const CpuSet unclaimed = new_cpu_set();
  if (hwloc_get_cpubind(topology_.get(), unclaimed.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    hwloc_bitmap_fill(unclaimed.get());
  }
  // Among the NUMA nodes that are near the same cores, hwloc lists ordinary memory first, so that
  // node claims the processors.
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(topology_.get(), HWLOC_OBJ_NUMANODE, node));) {
    std::vector<unsigned> cpus = claim_cpus(topology_.get(), node, unclaimed.get());
    if (!cpus.empty()) nodes_.push_back({node->os_index, std::move(cpus)});
  }
  if (nodes_.empty()) throw std::runtime_error("hwloc found no processor that may be used");
}

size_t CpuLayout::memory_bytes() const {
  const size_t installed = hwloc_get_root_obj(topology_.get())->total_memory;
  return std::min(installed, container_memory().value_or(SIZE_MAX));
}

void CpuLayout::pin_this_thread(unsigned cpu) const {
  const CpuSet only = new_cpu_set();
  hwloc_bitmap_only(only.get(), cpu);
  hwloc_set_cpubind(topology_.get(), only.get(), HWLOC_CPUBIND_THREAD);
}

}  // namespace streambox
