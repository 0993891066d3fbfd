#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "engine/plan.h"

namespace streambox {

// The edges of a valid plan, indexed in both directions. A port is one of a node's numbered
// outputs, and a view is a node that collects a side input. Immutable.
class Topology {
 public:
  struct Edge {
    uint32_t port;
    NodeId consumer;
  };

  struct SideEdge {
    NodeId stage;
    // How long after its end a side input window may be needed by a record that is not late.
    Timestamp retention;
  };

  explicit Topology(const Plan& plan);

  // The edges from all of the node's ports, or from one.
  std::span<const Edge> consumers(NodeId node) const {
    return {edges_.data() + first_edge_[node], edges_.data() + first_edge_[node + 1]};
  }
  std::span<const Edge> consumers(NodeId node, uint32_t port) const {
    const std::span<const Edge> edges = consumers(node);
    return {std::ranges::lower_bound(edges, port, {}, &Edge::port),
            std::ranges::upper_bound(edges, port, {}, &Edge::port)};
  }

  // The stages that read a view as a side input, and the views that a stage reads, by index.
  const std::vector<SideEdge>& readers(NodeId view) const { return readers_[view]; }
  const std::vector<NodeId>& views_read_by(NodeId stage) const { return views_read_by_[stage]; }

  // The nodes whose queues the node's tasks fill, furthest downstream first. A task that helps a
  // native keyed node or a row plan also fills the queues after that node, so those are included.
  const std::vector<NodeId>& queues_filled_by(NodeId node) const { return queues_filled_by_[node]; }

  // The sources and splittable stages whose records reach the node through main inputs, sorted by
  // id.
  const std::vector<NodeId>& main_sources(NodeId node) const { return main_sources_[node]; }

  // The stages that have this node among their main sources, and a side input that delays reading.
  const std::vector<NodeId>& stages_delaying(NodeId node) const { return stages_delaying_[node]; }
  // Whether `ancestor`'s output reaches the node, through main or side inputs.
  bool depends_on(NodeId node, NodeId ancestor) const {
    return std::ranges::binary_search(ancestors_[node], ancestor);
  }

 private:
  // All edges, sorted by their producer and then by port, and the index of each node's first edge.
  // They are read for every bundle, and in one array those of a large plan stay in the cache.
  std::vector<Edge> edges_;
  std::vector<uint32_t> first_edge_{0};
  std::vector<std::vector<SideEdge>> readers_;
  std::vector<std::vector<NodeId>> views_read_by_;
  std::vector<std::vector<NodeId>> queues_filled_by_;
  std::vector<std::vector<NodeId>> main_sources_;
  std::vector<std::vector<NodeId>> stages_delaying_;
  std::vector<std::vector<NodeId>> ancestors_;
};

}  // namespace streambox
