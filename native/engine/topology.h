#pragma once

#include <vector>

#include "engine/plan.h"

namespace streambox {

// Who feeds whom in a valid plan. Immutable.
class Topology {
 public:
  struct Edge {
    uint32_t port;
    NodeId consumer;
  };

  struct SideEdge {
    NodeId stage;
    Timestamp retention;
  };

  explicit Topology(const Plan& plan);

  const std::vector<Edge>& consumers(NodeId node) const { return consumers_[node]; }
  const std::vector<SideEdge>& readers(NodeId view) const { return readers_[view]; }

  // The sources whose records reach the node through main inputs alone, in order.
  const std::vector<NodeId>& main_sources(NodeId node) const { return main_sources_[node]; }
  // The same through main and side inputs.
  const std::vector<NodeId>& all_sources(NodeId node) const { return all_sources_[node]; }

 private:
  std::vector<std::vector<Edge>> consumers_;
  std::vector<std::vector<SideEdge>> readers_;
  std::vector<std::vector<NodeId>> main_sources_;
  std::vector<std::vector<NodeId>> all_sources_;
};

}  // namespace streambox
