#pragma once

#include <cstdint>
#include <vector>

#include "record/timestamp.h"

namespace streambox {

// A node's position in the plan. Nodes come after all that they read.
using NodeId = uint32_t;

// The watermarks of a dataflow graph, apart from its records. All of them only rise. Update nodes
// in order, so that each sees its inputs' new values. Not thread-safe.
class WatermarkGraph {
 public:
  // Adds the next node. A source has no inputs, and its hold is its own watermark.
  void add_source();
  void add_operator(std::vector<NodeId> inputs);

  // The least output watermark among the node's inputs.
  Timestamp upstream(NodeId node) const;

  // Raises the node's output watermark as far as its inputs and `hold` allow.
  void update(NodeId node, Timestamp hold);

  Timestamp output(NodeId node) const { return nodes_[node].output; }

  // The least watermark among the sources that feed the node: where its input watermark would be
  // if all work in flight were done. Unlike that watermark, it owes nothing to scheduling.
  Timestamp frontier(NodeId node) const { return nodes_[node].frontier; }

  // The epoch that a bundle from `producer`'s epoch `epoch` joins at `consumer`. It is never behind
  // the consumer's input watermark, so a record that is on time in its epoch finds its window
  // open. It is never ahead of the consumer's slowest source, so a record is late only where
  // Beam's joint watermark would make it so.
  Timestamp epoch_at(NodeId producer, NodeId consumer, Timestamp epoch) const;

 private:
  struct Progress {
    bool is_source;
    std::vector<NodeId> inputs;
    Timestamp output = kMinTimestamp;
    Timestamp frontier = kMinTimestamp;
  };

  std::vector<Progress> nodes_;
};

}  // namespace streambox
