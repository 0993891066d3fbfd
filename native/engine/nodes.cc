#include "engine/nodes.h"

#include "engine/exchange_input_node.h"
#include "engine/grouping_node.h"
#include "engine/ingress_node.h"
#include "engine/rows_node.h"
#include "engine/source_node.h"
#include "engine/stage_node.h"
#include "engine/stateful_node.h"
#include "engine/timeline_node.h"
#include "engine/triggered_node.h"

namespace streambox {
namespace {

std::unique_ptr<Node> make_node(const NodeSpec& node, const Nodes& earlier, const Plan& plan,
                                const NodeServices& services) {
  const auto& [allocator, spill, host, log] = services;
  if (node.is_exchange_input()) return std::make_unique<ExchangeInputNode>();
  if (const auto* source = std::get_if<SourceSpec>(&node.kind)) {
    return std::make_unique<SourceNode>(*source);
  }
  if (const auto* source = std::get_if<NativeSourceSpec>(&node.kind)) {
    return std::make_unique<IngressNode>(allocator, *source, plan, host, log.sink_for(node.name));
  }
  if (const auto* timelines = std::get_if<TimelinesSpec>(&node.kind)) {
    return std::make_unique<TimelineNode>(allocator, *timelines, plan, spill);
  }
  if (const auto* grouping = std::get_if<GroupingSpec>(&node.kind)) {
    return std::make_unique<GroupingNode>(allocator, *grouping, plan, spill);
  }
  if (const auto* triggered = std::get_if<TriggeredSpec>(&node.kind)) {
    return std::make_unique<TriggeredNode>(allocator, *triggered, plan, spill);
  }
  if (const auto* view = std::get_if<ViewSpec>(&node.kind)) {
    return std::make_unique<ViewNode>(allocator, *view, spill);
  }
  const auto& stage = std::get<StageSpec>(node.kind);
  if (stage.rows) return std::make_unique<RowsNode>(allocator, stage, plan);
  SideInputs side_inputs;
  for (const SideInputSpec& side : stage.side_inputs) {
    side_inputs.add(static_cast<ViewNode&>(*earlier[side.view]), side);
  }
  if (stage.state) {
    return std::make_unique<StatefulNode>(allocator, *stage.state, std::move(side_inputs), plan,
                                          spill, log.sink_for(node.name));
  }
  return std::make_unique<StageNode>(allocator, stage, std::move(side_inputs), plan, spill);
}

// A node that takes epochs in order waits for its watermark to reach them, so it must be given none
// that lie beyond a lasting hold.
WatermarkGraph::Holds holds_of(NodeId id, const Plan& plan, const Topology& topology) {
  const NodeSpec& node = plan.nodes[id];
  if (node.is_splittable()) return WatermarkGraph::Holds::kLikeASource;
  const auto* stage = std::get_if<StageSpec>(&node.kind);
  const auto* grouping = std::get_if<GroupingSpec>(&node.kind);
  const bool may_wait =
      (stage != nullptr && (!stage->side_inputs.empty() || stage->needs_stable_input)) ||
      (grouping != nullptr && grouping->windowing.allowed_lateness > 0);
  bool lasting = node.is_keyed();
  for (NodeId later = id + 1; may_wait && later < plan.nodes.size(); ++later) {
    lasting |= plan.nodes[later].is_keyed() && topology.depends_on(later, id);
  }
  return lasting ? WatermarkGraph::Holds::kLasting : WatermarkGraph::Holds::kPassing;
}

}  // namespace

Nodes make_nodes(const Plan& plan, const Topology& topology, const NodeServices& services,
                 WatermarkGraph& watermarks) {
  Nodes nodes;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const NodeSpec& node = plan.nodes[id];
    nodes.push_back(make_node(node, nodes, plan, services));
    if (node.is_source()) {
      watermarks.add_source();
      continue;
    }
    std::vector<NodeId> inputs;
    inputs.reserve(node.inputs.size());
    for (const OutputSpec& input : node.inputs) inputs.push_back(input.node);
    watermarks.add_operator(std::move(inputs), holds_of(id, plan, topology));
  }
  return nodes;
}

}  // namespace streambox
