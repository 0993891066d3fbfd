#pragma once

#include <cstddef>
#include <memory>
#include <vector>

struct hwloc_topology;

namespace streambox {

// The processors that this process may use, by NUMA node. Immutable and thread-safe.
class CpuLayout {
 public:
  struct Node {
    unsigned id;
    // The system's numbers for the node's processors. Each core's first hardware thread comes
    // before any core's second.
    std::vector<unsigned> cpus;
  };

  // Describes this machine, or one given in hwloc's synthetic notation. Throws std::runtime_error.
  explicit CpuLayout(const char* synthetic = nullptr);

  // Each processor is in exactly one node. High-bandwidth memory has no processors of its own, so
  // it is not listed.
  const std::vector<Node>& nodes() const { return nodes_; }
  // The machine's memory, or the container's limit if that is lower.
  size_t memory_bytes() const;

  // Best effort: a thread that cannot be pinned still runs.
  void pin_this_thread(unsigned cpu) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::vector<Node> nodes_;
};

}  // namespace streambox
