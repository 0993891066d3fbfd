#include "engine/join_read_order.h"

#include <algorithm>

#include "engine/grouping_node.h"
#include "engine/splits.h"
#include "rows/selectivity.h"

namespace streambox {
namespace {

// A source waits for a side that is at most its own size divided by this. Threads may be idle while
// it waits, which a side of about its own size would not make up for.
constexpr double kMinSizeRatio = 2;

bool is_bounded_source(const NodeSpec& node) {
  const auto* source = std::get_if<SourceSpec>(&node.kind);
  return source != nullptr && source->bounded;
}

// Returns every node with splits that the side depends on, through main or side inputs.
std::vector<NodeId> readers_of(const JoinSide& side, const Topology& topology, const Nodes& nodes) {
  std::vector<NodeId> readers;
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const auto depends_on_it = [&](NodeId producer) {
      return producer == id || (producer < nodes.size() && topology.depends_on(producer, id));
    };
    if (nodes[id].split_reader != nullptr && std::ranges::any_of(side.producers, depends_on_it)) {
      readers.push_back(id);
    }
  }
  return readers;
}

// Estimates the greatest fraction of a source's rows that any of its consumers passes on.
double selectivity_after(NodeId source, const Plan& plan, const Topology& topology) {
  double greatest = 0;
  for (const Topology::Edge& edge : topology.consumers(source)) {
    const NodeSpec& consumer = plan.nodes[edge.consumer];
    if (!consumer.is_row_plan()) return 1;
    for (const BranchSpec& branch : std::get<StageSpec>(consumer.kind).rows.value().branches) {
      greatest = std::max(greatest, estimate_selectivity(branch));
    }
  }
  return greatest;
}

}  // namespace

JoinReadOrder::JoinReadOrder(const Plan& plan, const Topology& topology, const Nodes& nodes)
    : nodes_(nodes), selectivities_(nodes.size()), other_sides_(nodes.size()) {
  const auto has_size = [&](NodeId id) { return is_bounded_source(plan.nodes[id]); };
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (has_size(id)) selectivities_[id] = selectivity_after(id, plan, topology);
  }
  for (NodeId join = 0; join < plan.nodes.size() && !plan.is_fragment; ++join) {
    const auto* grouping = std::get_if<GroupingSpec>(&plan.nodes[join].kind);
    if (grouping == nullptr) continue;
    for (const JoinSide& side : grouping->join_sides) {
      const std::vector<NodeId> sources = readers_of(side, topology, nodes);
      if (side.is_optional || sources.empty() || !std::ranges::all_of(sources, has_size)) continue;
      for (const NodeId other : topology.main_sources(join)) {
        if (has_size(other) && !std::ranges::binary_search(sources, other)) {
          other_sides_[other].push_back({join, sources});
        }
      }
    }
  }
}

bool JoinReadOrder::delays(NodeId reader) const {
  if (other_sides_[reader].empty()) return false;
  // A source that has yet to be split has no size, so nothing keeps it from being split.
  const double bytes = filtered_bytes(reader);
  return bytes > 0 && std::ranges::any_of(other_sides_[reader], [&](const OtherSide& side) {
           return nodes_[side.join].grouping->awaits_filter() && may_be_much_smaller(side, bytes);
         });
}

double JoinReadOrder::filtered_bytes(NodeId source) const {
  const uint64_t bytes = nodes_[source].split_reader->splits().estimated_bytes();
  return static_cast<double>(bytes) * selectivities_[source];
}

bool JoinReadOrder::may_be_much_smaller(const OtherSide& side, double bytes) const {
  double allowance = bytes / kMinSizeRatio;
  for (const NodeId source : side.sources) {
    if (!nodes_[source].split_reader->splits().is_split()) continue;
    const double source_bytes = filtered_bytes(source);
    if (source_bytes == 0 || source_bytes > allowance) return false;
    allowance -= source_bytes;
  }
  return true;
}

}  // namespace streambox
