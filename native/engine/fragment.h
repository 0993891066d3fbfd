#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "exchange/grouped_snapshot.h"

namespace streambox {

// Connects an engine to a cluster's network, when its plan is one fragment of the cluster's job. It
// has a BundleAssembler for each exchange input, which joins exchange buffers into bundles, and a
// Partitioner for each exchange output, which divides rows among the target subtasks. For one
// thread at a time; borrows the engine. A node that is not of the kind that a call needs throws
// std::out_of_range.
class Fragment {
 public:
  // An exchange buffer to send. `target` is the index of the subtask that it goes to.
  struct ExchangeBuffer {
    NodeId exchange_output;
    uint32_t target;
    std::string bytes;
  };

  explicit Fragment(Engine& engine);

  // Returns whether the buffer completed a bundle, which the engine now has.
  bool receive(NodeId exchange_input, std::string exchange_buffer);
  // Gives the engine the exchange input's buffered rows, and then its next watermark.
  void advance(NodeId exchange_input, Timestamp watermark);
  void flush_exchange_inputs();

  // Divides the input rows of an exchange output's task among the target subtasks. Returns the
  // exchange buffers that are full.
  std::vector<ExchangeBuffer> ship(TaskId task);
  // Returns the exchange buffers that must be sent before the watermark is. Without a watermark, it
  // returns all of them, as a checkpoint barrier requires.
  std::vector<ExchangeBuffer> flush_exchange_outputs(std::optional<Timestamp> watermark);

  // Returns the snapshot that the task has captured, sorted by key group. The subtask owns the key
  // groups from `first_group` to `last_group`, inclusive. `head` is the node at which the fragment
  // starts.
  std::shared_ptr<const PagedValues> read_snapshot(TaskId task, NodeId head, uint32_t first_group,
                                                   uint32_t last_group);

 private:
  void flush(NodeId exchange_input);

  Engine& engine_;
  std::map<NodeId, BundleAssembler> assemblers_;
  std::map<NodeId, Partitioner> partitioners_;
  std::vector<ExchangeBuffer> outgoing_;
};

}  // namespace streambox
