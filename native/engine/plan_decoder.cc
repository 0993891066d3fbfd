#include "engine/plan_decoder.h"

#include <climits>
#include <stdexcept>

#include "plan.pb.h"

namespace streambox {
namespace {

Windowing decode(const proto::Windowing& message) {
  Windowing windowing{.closing_delay = message.closing_delay()};
  if (message.has_grid()) {
    windowing.grid.emplace(message.grid().size(), message.grid().period(), message.grid().offset());
  }
  return windowing;
}

std::optional<Aggregate> decode(proto::Grouping::Reduction reduction) {
  switch (reduction) {
    case proto::Grouping::ALL_VALUES:
      return std::nullopt;
    case proto::Grouping::SUM_INTEGER:
      return Aggregate::kSumInteger;
    case proto::Grouping::MIN_INTEGER:
      return Aggregate::kMinInteger;
    case proto::Grouping::MAX_INTEGER:
      return Aggregate::kMaxInteger;
    case proto::Grouping::SUM_DOUBLE:
      return Aggregate::kSumDouble;
    case proto::Grouping::MIN_DOUBLE:
      return Aggregate::kMinDouble;
    case proto::Grouping::MAX_DOUBLE:
      return Aggregate::kMaxDouble;
    case proto::Grouping::MEAN:
      return Aggregate::kMean;
    default:
      throw std::invalid_argument("unknown reduction " + std::to_string(reduction));
  }
}

GroupingMode decode(proto::Grouping::Mode mode) {
  switch (mode) {
    case proto::Grouping::AUTO:
      return GroupingMode::kAuto;
    case proto::Grouping::SORT:
      return GroupingMode::kSort;
    case proto::Grouping::HASH:
      return GroupingMode::kHash;
    default:
      throw std::invalid_argument("unknown grouping mode " + std::to_string(mode));
  }
}

StageSpec decode(const proto::Stage& message) {
  StageSpec stage;
  for (const proto::SideInput& side : message.side_inputs()) {
    stage.side_inputs.push_back({side.view(), side.needs_whole_view(), side.retention()});
  }
  return stage;
}

NodeSpec decode(const proto::Node& message) {
  NodeSpec node{.name = message.name()};
  for (const proto::Output& input : message.inputs()) {
    node.inputs.push_back({input.node(), input.port()});
  }
  if (message.has_source()) {
    node.kind = SourceSpec{message.source().bounded()};
  } else if (message.has_stage()) {
    node.kind = decode(message.stage());
  } else if (message.has_grouping()) {
    const proto::Grouping& grouping = message.grouping();
    node.kind = GroupingSpec{decode(grouping.windowing()), decode(grouping.reduction()),
                             decode(grouping.mode())};
  } else if (message.has_view()) {
    node.kind = ViewSpec{decode(message.view().windowing())};
  } else {
    throw std::invalid_argument("it is of no known kind");
  }
  return node;
}

}  // namespace

Plan decode_plan(std::string_view bytes) {
  proto::Plan message;
  if (bytes.size() > INT_MAX ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::invalid_argument("invalid plan: the bytes are not a Plan message");
  }
  if (message.version() != proto::Plan::CURRENT) {
    throw std::invalid_argument("the plan is of version " + std::to_string(message.version()) +
                                ", but this engine reads version " +
                                std::to_string(proto::Plan::CURRENT));
  }
  Plan plan{.threads = message.threads(),
            .memory_budget_bytes = message.memory_budget_bytes(),
            .key_groups = message.key_groups()};
  for (const proto::Node& node : message.nodes()) {
    try {
      plan.nodes.push_back(decode(node));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("invalid plan: node '" + node.name() + "': " + error.what());
    }
  }
  return plan;
}

}  // namespace streambox
