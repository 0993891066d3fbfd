#include "progress/watermark_graph.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace streambox {

void WatermarkGraph::add_source() { add_operator({}, Holds::kLikeASource); }

void WatermarkGraph::add_operator(std::vector<NodeId> inputs, Holds holds) {
  nodes_.push_back({std::move(inputs), holds});
}

Timestamp WatermarkGraph::input(NodeId node) const {
  Timestamp least = kMaxTimestamp;
  for (const NodeId input : nodes_[node].inputs) least = std::min(least, output(input));
  return std::max(least, nodes_[node].restored_input);
}

// After rescaling there is a call for each subtask whose keys the node has taken over, and the
// earliest values are kept.
void WatermarkGraph::restore(NodeId node, Timestamp input, Timestamp output) {
  Progress& progress = nodes_[node];
  const bool is_first = !std::exchange(progress.is_restored, true);
  progress.restored_input = is_first ? input : std::min(progress.restored_input, input);
  progress.output = is_first ? output : std::min(progress.output, output);
}

// A horizon is where a watermark would be if all work in flight were done. Transient holds come
// only from such work, so they do not hold the output's horizon back. Returns whether the node's
// consumers must be updated too.
bool WatermarkGraph::update(NodeId node, Timestamp hold) {
  Progress& progress = nodes_[node];
  const std::tuple before{progress.output, progress.frontier, progress.output_horizon};
  progress.output = std::max(progress.output, std::min(input(node), hold));
  progress.frontier = progress.holds == Holds::kLikeASource ? hold : kMaxTimestamp;
  progress.input_horizon = kMaxTimestamp;
  for (const NodeId input : progress.inputs) {
    progress.frontier = std::min(progress.frontier, frontier(input));
    progress.input_horizon = std::min(progress.input_horizon, nodes_[input].output_horizon);
  }
  progress.frontier = std::max(progress.frontier, progress.output);
  progress.input_horizon = std::max(progress.input_horizon, progress.restored_input);
  progress.output_horizon =
      progress.holds == Holds::kTransient ? progress.input_horizon : progress.output;
  return before != std::tie(progress.output, progress.frontier, progress.output_horizon);
}

// The epoch that a bundle joins at the consumer. It is not behind the consumer's input watermark,
// so a record that is on time in its epoch finds its window open. It is not ahead of the input's
// horizon, so scheduling cannot make a record late.
Timestamp WatermarkGraph::epoch_at(NodeId producer, NodeId consumer, Timestamp epoch) const {
  return std::min(std::max({epoch, output(producer), nodes_[consumer].restored_input}),
                  nodes_[consumer].input_horizon);
}

}  // namespace streambox
