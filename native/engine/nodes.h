#pragma once

#include <memory>
#include <vector>

#include "engine/node.h"
#include "engine/plan.h"
#include "engine/topology.h"
#include "log/job_log.h"

namespace streambox {

class ExchangeInputNode;
class GroupingNode;
class NativeSourceNode;
class StageNode;
class ViewNode;

// A node of a running plan, with a pointer to it for each role that it has. The pointers for the
// other roles are null.
struct NodeRoles {
  std::unique_ptr<Node> node;

  Consumer* consumer = nullptr;
  Schedulable* schedulable = nullptr;
  SplitReader* split_reader = nullptr;
  SideInputReader* side_input_reader = nullptr;
  Spillable* spillable = nullptr;
  Checkpointed* checkpointed = nullptr;
  Drainable* drainable = nullptr;

  // These roles have one implementation each, so they need no interface.
  ExchangeInputNode* exchange_input = nullptr;
  GroupingNode* grouping = nullptr;
  NativeSourceNode* native_source = nullptr;
  StageNode* stage = nullptr;
  ViewNode* view = nullptr;
};

// Indexed by NodeId.
using Nodes = std::vector<NodeRoles>;

// What nodes borrow from their engine.
struct NodeServices {
  SlabAllocator& allocator;
  // Null if the job cannot spill.
  SpillArea* spill;
  Host& host;
  JobLog& log;
  // The processing time at which watermarks last advanced. It is guarded by the engine's lock.
  const Timestamp& processing_time;
};

// Creates the plan's nodes. Requires that the plan has passed validate().
Nodes make_nodes(const Plan& plan, const NodeServices& services);

// The ids of the nodes that have the given role, in ascending order.
template <typename Role>
std::vector<NodeId> nodes_with(const Nodes& nodes, Role* NodeRoles::*role) {
  std::vector<NodeId> ids;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].*role != nullptr) ids.push_back(id);
  }
  return ids;
}

}  // namespace streambox
