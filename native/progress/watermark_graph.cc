#include "progress/watermark_graph.h"

#include <algorithm>

namespace streambox {

void WatermarkGraph::add_source() { nodes_.push_back({true, {}}); }

void WatermarkGraph::add_operator(std::vector<NodeId> inputs) {
  nodes_.push_back({false, std::move(inputs)});
}

Timestamp WatermarkGraph::upstream(NodeId node) const {
  Timestamp least = kMaxTimestamp;
  for (const NodeId input : nodes_[node].inputs) least = std::min(least, output(input));
  return least;
}

void WatermarkGraph::update(NodeId node, Timestamp hold) {
  Progress& progress = nodes_[node];
  progress.output = std::max(progress.output, std::min(upstream(node), hold));
  progress.frontier = progress.is_source ? progress.output : kMaxTimestamp;
  for (const NodeId input : progress.inputs) {
    progress.frontier = std::min(progress.frontier, frontier(input));
  }
}

Timestamp WatermarkGraph::epoch_at(NodeId producer, NodeId consumer, Timestamp epoch) const {
  return std::min(std::max(epoch, output(producer)), frontier(consumer));
}

}  // namespace streambox
