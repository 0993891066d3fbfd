#pragma once

#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "exchange/partitioner.h"
#include "ingress/ingress_spec.h"
#include "join/join_spec.h"
#include "operators/grouping.h"
#include "operators/side_input_store.h"
#include "operators/stateful_shard.h"
#include "operators/timeline_shard.h"
#include "operators/triggered_grouping.h"
#include "progress/watermark_graph.h"
#include "rows/row_plan.h"
#include "wire/wire_format.h"

// A plan as plain values. It mirrors proto/plan.proto, which has the details. Times and durations
// are in milliseconds.

namespace streambox {

struct SourceSpec {
  bool bounded = false;
  bool is_test_stream = false;
  // Whether the source's rows come from other subtasks, in exchange buffers.
  bool is_exchange_input = false;
};

// A source that senders push records to, which the engine reads without the host. The records go
// through `branches`, which are its row plan.
struct NativeSourceSpec {
  IngressSpec ingress;
  std::vector<BranchSpec> branches;
  // The row plan for records that cannot be parsed.
  RowPlan dead_letters;
};

struct SideInputSpec {
  // A promise that no record needs a side input window that ends more than `lookback` before the
  // record's own window does. `reader_assigner` gives the records' own windows.
  struct EarliestNeed {
    WindowAssigner reader_assigner;
    Timestamp lookback = 0;
  };

  // The node that collects the side input.
  NodeId view = 0;
  // Whether no record can be processed before the whole side input, or its first pane, is there.
  bool needs_whole_view = false;
  // How long after its end a side input window may be needed by a record that is not late.
  Timestamp retention = kForever;
  std::optional<EarliestNeed> earliest_need;
  // With `needs_whole_view`: whether the stage's sources are not read before the view is ready.
  bool delays_reading = false;
};

struct StageSpec {
  // Which records must be processed in order of arrival: none, each producer's, or each key's.
  enum class Order { kAny, kByProducer, kByKey };

  std::vector<SideInputSpec> side_inputs;
  Order order = Order::kAny;
  bool splittable = false;
  std::optional<StateRules> state;
  // If this is set, the engine runs it instead of calling the host.
  std::optional<RowPlan> rows;
  bool needs_stable_input = false;
  std::optional<ExchangeOutputSpec> exchange_output;
  size_t max_task_rows = SIZE_MAX;
  // Whether the stage may run more tasks at once than the plan has threads, if the host adds some.
  bool takes_spare_threads = false;
  // If this is set, the row plan reads the results of joining the input.
  std::optional<JoinSpec> join;
};

// A view is a node that collects a side input.
struct ViewSpec {
  Windowing windowing;
  ViewContents contents = ViewContents::kAllRows;
};

// One of a node's numbered outputs.
struct OutputSpec {
  NodeId node = 0;
  uint32_t port = 0;
};

struct NodeSpec {
  std::string name;
  std::vector<OutputSpec> inputs;
  std::variant<SourceSpec, StageSpec, GroupingSpec, TriggeredSpec, ViewSpec, NativeSourceSpec,
               TimelinesSpec>
      kind;
  // Whether the node gets all of an upstream task's output at once, so that no trigger fires in the
  // middle of a Beam bundle.
  bool takes_whole_beam_bundles = false;

  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }

  bool is_source() const { return is<SourceSpec>() || is<NativeSourceSpec>(); }
  bool is_row_plan() const { return is<StageSpec>() && std::get<StageSpec>(kind).rows; }
  bool is_join() const { return is<StageSpec>() && std::get<StageSpec>(kind).join; }
  bool is_scan() const {
    const auto* stage = std::get_if<StageSpec>(&kind);
    return stage != nullptr && stage->rows && stage->rows->is_scan;
  }
  // Whether the node is a row plan whose output may be far larger than its input.
  bool expands_rows() const { return is_join() || is_scan(); }
  bool is_host_stage() const { return is<StageSpec>() && !is_row_plan(); }
  bool is_grouping() const { return is<GroupingSpec>() || is<TriggeredSpec>(); }
  bool has_test_stream() const {
    return is<SourceSpec>() && std::get<SourceSpec>(kind).is_test_stream;
  }
  bool is_exchange_input() const {
    return is<SourceSpec>() && std::get<SourceSpec>(kind).is_exchange_input;
  }
  bool is_splittable() const { return is<StageSpec>() && std::get<StageSpec>(kind).splittable; }
  // Whether the node keeps state in shards of keys, and takes its epochs in order.
  bool is_keyed() const {
    return is<TriggeredSpec>() || is<TimelinesSpec>() ||
           (is<StageSpec>() && std::get<StageSpec>(kind).state);
  }

  // Whether rows or results can stay in the node for a long time.
  bool holds_data() const {
    const auto* stage = std::get_if<StageSpec>(&kind);
    return windowing() != nullptr ||
           (stage != nullptr && (stage->needs_stable_input || !stage->side_inputs.empty()));
  }
  // Whether any of the node's tasks need the host to run user code.
  bool needs_host() const;
  // Returns null unless the node keeps something by window.
  const Windowing* windowing() const;
  // Returns null unless the node is an exchange output.
  const ExchangeOutputSpec* exchange_output() const;
};

struct Plan {
  // Which task a free thread takes. With kEpochsInOrder none starts while one of an older epoch is
  // running, and with kNoPriority the nodes take turns. Those two are baselines for benchmarks.
  enum class Scheduling { kUrgentFirst, kEpochsInOrder, kNoPriority };

  static constexpr uint32_t kMaxThreads = 4096;
  static constexpr size_t kMaxNodes = 10'000;
  static constexpr size_t kMaxEdges = 50'000;
  // Each windowed node has some bookkeeping for each thread, which the budget does not cover.
  static constexpr size_t kMaxWindowedNodesTimesThreads = size_t{1} << 19;
  static constexpr uint32_t kMaxKeyGroups = 32768;

  std::vector<NodeSpec> nodes;
  uint32_t threads = 1;
  size_t memory_budget_bytes = 0;
  uint32_t key_groups = 1;
  // The host names one of these by its index, to have rows converted to or from a wire encoding.
  std::vector<WireFormat> wire_formats;
  std::string spill_directory;
  // If this is not set, the policy is derived from the memory budget.
  std::optional<SpillPolicy> spill_policy;
  HbmSettings hbm;
  // How long output may take to follow the sources' watermark.
  std::chrono::milliseconds target_delay{1000};
  // Whether the job starts from a snapshot.
  bool restores = false;
  bool takes_checkpoints = false;
  bool is_fragment = false;
  Scheduling scheduling = Scheduling::kUrgentFirst;
  // Whether a snapshot always waits for the stages to empty their queues, and is never unaligned.
  bool aligns_snapshots = false;
};

// Throws std::invalid_argument, naming the node, if the engine cannot run the plan.
void validate(const Plan& plan);

}  // namespace streambox
