#pragma once

#include <algorithm>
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

  // The nodes whose queues the node's tasks fill, furthest downstream first. Its tasks also do the
  // work of a native keyed node or row plan, so that is those after one too.
  const std::vector<NodeId>& burdened_by(NodeId node) const { return burdened_by_[node]; }

  // The sources and splittable stages whose records reach the node through main inputs, in order.
  const std::vector<NodeId>& main_sources(NodeId node) const { return main_sources_[node]; }

  // Whether `ancestor`'s output reaches the node, through main or side inputs.
  bool depends_on(NodeId node, NodeId ancestor) const {
    return std::ranges::binary_search(ancestors_[node], ancestor);
  }

 private:
  std::vector<std::vector<Edge>> consumers_;
  std::vector<std::vector<SideEdge>> readers_;
  std::vector<std::vector<NodeId>> burdened_by_;
  std::vector<std::vector<NodeId>> main_sources_;
  std::vector<std::vector<NodeId>> ancestors_;
};

}  // namespace streambox
