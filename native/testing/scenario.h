#pragma once

#include <optional>
#include <vector>

#include "engine/plan.h"
#include "testing/ports.h"

namespace streambox {

// A whole test job as data: a plan, its user code and its input.
struct Scenario {
  enum class Kind { kSource, kStage, kGrouping, kView };

  // One thing that a split does when it is read.
  struct Event {
    enum class Kind { kRecord, kWatermark, kIdle };
    Kind kind;
    Timestamp time;
  };

  struct AssignerSpec {
    Timestamp size;
    Timestamp period;
    Timestamp offset;
  };

  struct Node {
    Kind kind;
    std::vector<OutputSpec> inputs;
    // The outputs of a source or stage, each with the user code that makes its elements.
    std::vector<Port> ports;

    bool bounded = false;
    std::vector<std::vector<Event>> splits;

    // A stage appends a digest of each side input to each value, before its ports see it.
    std::vector<SideInputSpec> side_inputs;

    // The rest are for a grouping or a view.
    std::optional<AssignerSpec> assigner;
    Timestamp allowed_lateness = 0;
    std::optional<Aggregate> aggregate;
    GroupingMode mode = GroupingMode::kAuto;
    // The window of a view that a stage reads is the one that this port would assign.
    Port window_mapping;
  };

  std::vector<Node> nodes;
  uint32_t threads = 1;
  uint32_t key_groups = 1;
  size_t memory_budget_bytes = 0;
  size_t max_rows_per_bundle = 1;
  std::string spill_directory;
  std::optional<SpillPolicy> spill_policy;
  Plan::Scheduling scheduling = Plan::Scheduling::kUrgentFirst;

  Plan plan() const;

  // Whether the stage's inputs are groups of all values.
  bool reads_groups(NodeId stage) const;
  Window side_window(const SideInputSpec& side, Timestamp timestamp) const;
};

enum class SplitCount { kAny, kOnlyOne };

// A plan of up to about twenty nodes, with a stage after every grouping. Each split has up to
// `max_records`.
Scenario random_scenario(uint64_t seed, size_t max_records, SplitCount splits = SplitCount::kAny);

}  // namespace streambox
