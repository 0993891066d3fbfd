#pragma once

#include <cstdint>
#include <vector>

#include "record/timestamp.h"

namespace streambox {

// A node's position in the plan. Nodes come after all that they read.
using NodeId = uint32_t;

// Tracks the watermarks of a dataflow graph, without seeing its records. Input and output
// watermarks only rise. Update nodes in order of id, so that each sees its inputs' new values. Not
// thread-safe.
class WatermarkGraph {
 public:
  // What may keep an operator's output watermark behind its input's.
  enum class Holds {
    // Only work in flight.
    kTransient,
    // Also what the operator keeps, such as timers, for any length of time.
    kLasting,
    // Lasting holds that are released by reading more, as a splittable DoFn's are.
    kLikeASource,
  };

  // Adds the next node. A source has no inputs, and its hold is its own watermark.
  void add_source();
  void add_operator(std::vector<NodeId> inputs, Holds holds = Holds::kTransient);

  // Sets floors for the node's watermarks from a snapshot, which hold even if the node has gained
  // an input. After rescaling there is a call for each subtask whose keys the node has taken over,
  // and the earliest values are kept.
  void restore(NodeId node, Timestamp input, Timestamp output);

  // The least output watermark among the node's inputs.
  Timestamp input(NodeId node) const;

  // Raises the node's output watermark as far as its inputs and `hold` allow. Returns whether
  // anything changed that the node's consumers depend on, so that they must be updated too.
  bool update(NodeId node, Timestamp hold);

  Timestamp output(NodeId node) const { return nodes_[node].output; }

  // The least watermark among the sources that feed the node, which is how far reading has come.
  Timestamp frontier(NodeId node) const { return nodes_[node].frontier; }

  // The epoch that a bundle from `producer`'s epoch `epoch` joins at `consumer`. It is never behind
  // the consumer's input watermark, so a record that is on time in its epoch finds its window open.
  // It is never ahead of where that watermark would be if all work in flight were done, so a record
  // is late only where Beam's input watermark, the least over all inputs, would make it so,
  // whatever the scheduling.
  Timestamp epoch_at(NodeId producer, NodeId consumer, Timestamp epoch) const;

 private:
  struct Progress {
    std::vector<NodeId> inputs;
    Holds holds;
    Timestamp output = kMinTimestamp;
    Timestamp frontier = kMinTimestamp;
    Timestamp restored_input = kMinTimestamp;
    bool is_restored = false;
    // Where the input watermark, and the output's, would be if all work in flight were done.
    Timestamp input_horizon = kMinTimestamp;
    Timestamp output_horizon = kMinTimestamp;
  };

  std::vector<Progress> nodes_;
};

}  // namespace streambox
