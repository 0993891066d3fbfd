#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "exchange/grouped_snapshot.h"

namespace streambox {

// The ends of an engine whose plan is a fragment of a cluster's job: an Inbox for each exchange
// input, and a Partitioner for each exchange output. For one thread at a time; borrows the engine.
// A node that is not of the kind that a call needs throws std::out_of_range.
class Fragment {
 public:
  struct ExchangeBuffer {
    NodeId exchange_output;
    uint32_t target;
    std::string bytes;
  };

  explicit Fragment(Engine& engine);

  // Returns whether that made up a bundle, which the engine now has.
  bool receive(NodeId exchange_input, std::string exchange_buffer);
  void advance(NodeId exchange_input, Timestamp watermark);
  void flush_exchange_inputs();

  // Takes the inputs of an exchange output's task. Returns the exchange buffers that are full.
  std::vector<ExchangeBuffer> ship(TaskId task);
  // Returns all that must be sent before the watermark is, or with none, before a barrier.
  std::vector<ExchangeBuffer> flush_exchange_outputs(std::optional<Timestamp> watermark);

  // Like Engine::read_snapshot(), for a subtask that owns these groups.
  std::shared_ptr<const PagedValues> read_snapshot(TaskId task, NodeId head, uint32_t first_group,
                                                   uint32_t last_group);

 private:
  void flush(NodeId exchange_input);

  Engine& engine_;
  std::map<NodeId, Inbox> inboxes_;
  std::map<NodeId, Partitioner> partitioners_;
  std::vector<ExchangeBuffer> outgoing_;
};

}  // namespace streambox
