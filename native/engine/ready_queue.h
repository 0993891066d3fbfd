#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "engine/nodes.h"

namespace streambox {

// Caches each node's Readiness, and keeps the nodes that have a task to give in order of urgency.
// Only nodes that have changed are asked again, so scheduling does not scan the plan.
//
// Call refresh() between a change and the next query. Not thread-safe; borrows the nodes.
class ReadyQueue {
 public:
  // The least entry is the most urgent. The oldest epoch is what the next window's output waits
  // for, and within an epoch the work furthest downstream is nearest to being output.
  struct Entry {
    Timestamp epoch;
    NodeId node;

    bool operator<(const Entry& other) const {
      return epoch != other.epoch ? epoch < other.epoch : node > other.node;
    }
  };

  explicit ReadyQueue(const Nodes& nodes) : nodes_(nodes), cached_(nodes.size()) {}

  // Notes that the node's readiness may have changed.
  void invalidate(NodeId id);
  // Asks for the readiness of the invalidated nodes, and of the volatile ones, whose readiness
  // depends on something outside the node.
  void refresh();

  const Readiness& of(NodeId id) const {
    ++visits_;
    return cached_[id].readiness;
  }
  const std::set<Entry>& by_urgency() const { return by_urgency_; }
  // The nodes that are backlogged or blocked.
  const std::set<NodeId>& overloaded() const { return overloaded_; }
  // The nodes whose next tasks produce more output than memory could hold at once.
  const std::set<NodeId>& with_large_results() const { return with_large_results_; }

  // How many times a node's readiness has been computed or looked up.
  uint64_t visits() const { return visits_; }

 private:
  struct Cached {
    Readiness readiness;
    bool is_stale = false;
  };

  void update(NodeId id, const Readiness& readiness);

  const Nodes& nodes_;
  std::vector<Cached> cached_;
  std::vector<NodeId> stale_;
  std::set<Entry> by_urgency_;
  std::set<NodeId> overloaded_;
  std::set<NodeId> with_large_results_;
  mutable uint64_t visits_ = 0;
};

}  // namespace streambox
