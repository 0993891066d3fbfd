#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <vector>

#include "engine/engine.h"
#include "testing/elements.h"

namespace streambox {

inline NodeSpec source(bool bounded = false) { return {"read", {}, SourceSpec{bounded}}; }
inline NodeSpec stage(NodeId input, std::vector<SideInputSpec> side_inputs = {}) {
  return {"process", {{input, 0}}, StageSpec{std::move(side_inputs)}};
}

// Groupings and views have fixed windows of 10 ms.
inline NodeSpec grouping(std::vector<OutputSpec> inputs,
                         std::optional<Aggregate> aggregate = Aggregate::kSumInteger) {
  return {"group", std::move(inputs), GroupingSpec{{WindowAssigner(10, 10, 0)}, aggregate}};
}
inline NodeSpec view(NodeId input) {
  return {"view", {{input, 0}}, ViewSpec{{WindowAssigner(10, 10, 0)}}};
}

// A row that adds one to its key's sum.
inline Element one(Timestamp timestamp, std::string key = "k") {
  const Timestamp start = timestamp - timestamp % 10;
  return {timestamp, std::move(key), field_of(int64_t{1}), Window::interval(start, start + 10)};
}

// An engine that a test drives by hand, with a clock that moves only when told to.
class TestEngine : public testing::Test, public Host {
 public:
  Instant now() override { return clock; }
  Timestamp wall_time() override { return now().time_since_epoch() / std::chrono::milliseconds(1); }
  void wake_one() override {}
  void wake_all() override { woke_all = true; }

 protected:
  static constexpr size_t kBudgetBytes = 16 << 20;

  void start(std::vector<NodeSpec> nodes, uint32_t threads = 8, size_t budget = kBudgetBytes) {
    engine = std::make_unique<Engine>(Plan{std::move(nodes), threads, budget, /*key_groups=*/128},
                                      *this, dram_tier());
  }

  void start(std::vector<NodeSpec> nodes, Plan::Scheduling scheduling) {
    Plan plan{std::move(nodes), /*threads=*/8, kBudgetBytes, /*key_groups=*/128};
    plan.scheduling = scheduling;
    engine = std::make_unique<Engine>(std::move(plan), *this, dram_tier());
  }

  // Throws unless the most urgent task is of this kind and node.
  const Task& claim(TaskKind kind, NodeId node) {
    const Task* task = engine->claim().task;
    if (task == nullptr) throw std::logic_error("node " + std::to_string(node) + " has no task");
    if (task->kind != kind || task->node != node) {
      throw std::logic_error("expected a task of node " + std::to_string(node) + " and kind " +
                             std::to_string(static_cast<int>(kind)) + ", but got node " +
                             std::to_string(task->node) + " and kind " +
                             std::to_string(static_cast<int>(task->kind)));
    }
    return *task;
  }
  const Task& claim_read(NodeId node = 0) { return claim(TaskKind::kReadSplit, node); }
  bool is_idle() { return engine->claim().task == nullptr; }

  // Gives each source its number of splits. The sources must be the plan's first nodes.
  void split(const std::vector<uint32_t>& counts) {
    std::vector<TaskId> tasks;
    for (NodeId id = 0; id < counts.size(); ++id) {
      tasks.push_back(claim(TaskKind::kSplitSource, id).id);
    }
    for (NodeId id = 0; id < counts.size(); ++id) {
      engine->complete(tasks[id], {.split_count = counts[id]});
    }
  }

  Advice emit(const Task& task, const std::vector<Element>& elements) {
    return engine->emit(task.id, 0, pack(engine->allocator(), elements));
  }
  void finish(const Task& task, Timestamp watermark = kMinTimestamp) {
    engine->complete(task.id, {.watermark = watermark});
  }

  // Runs native tasks until the host has one, which must be of this node.
  const Task& run_until(NodeId node) {
    const Task* task = engine->next().task;
    if (task == nullptr || task->node != node) {
      throw std::logic_error("the next task is not of node " + std::to_string(node));
    }
    return *task;
  }

  static std::vector<Element> inputs_of(const Task& task) {
    std::vector<Element> elements;
    for (const BundleSlice& input : task.inputs()) {
      std::ranges::move(unpack(*input.bundle, input.rows), std::back_inserter(elements));
    }
    return elements;
  }

  Instant clock = Instant() + std::chrono::hours(1);
  bool woke_all = false;
  std::unique_ptr<Engine> engine;
};

}  // namespace streambox
