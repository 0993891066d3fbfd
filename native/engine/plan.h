#pragma once

#include <string>
#include <variant>
#include <vector>

#include "operators/grouping.h"
#include "progress/watermark_graph.h"

// A plan as plain values. proto/plan.proto says what the fields mean.

namespace streambox {

struct SourceSpec {
  bool bounded = false;
};

struct SideInputSpec {
  NodeId view = 0;
  bool needs_whole_view = false;
  Timestamp retention = kForever;
};

struct StageSpec {
  std::vector<SideInputSpec> side_inputs;
};

struct ViewSpec {
  Windowing windowing;
};

struct OutputSpec {
  NodeId node = 0;
  uint32_t port = 0;
};

struct NodeSpec {
  std::string name;
  std::vector<OutputSpec> inputs;
  std::variant<SourceSpec, StageSpec, GroupingSpec, ViewSpec> kind;

  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
};

struct Plan {
  static constexpr uint32_t kMostThreads = 4096;
  static constexpr uint32_t kMostKeyGroups = 32768;

  std::vector<NodeSpec> nodes;
  uint32_t threads = 1;
  size_t memory_budget_bytes = 0;
  uint32_t key_groups = 1;
};

// Throws std::invalid_argument, naming the node, if the engine cannot run the plan.
void validate(const Plan& plan);

}  // namespace streambox
