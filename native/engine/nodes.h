#pragma once

#include <memory>
#include <vector>

#include "engine/node.h"
#include "engine/plan.h"
#include "engine/topology.h"

namespace streambox {

using Nodes = std::vector<std::unique_ptr<Node>>;

// Makes a valid plan's nodes, and adds each to `watermarks`.
Nodes make_nodes(const Plan& plan, const Topology& topology, SlabAllocator& allocator,
                 SpillArea* spill, Host& host, WatermarkGraph& watermarks);

}  // namespace streambox
