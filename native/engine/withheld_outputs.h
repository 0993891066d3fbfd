#pragma once

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/node.h"

namespace streambox {

// Holds what running tasks have emitted for nodes that must get a task's output all at once, so
// that no trigger fires in the middle of a Beam bundle. This output cannot be spilled, so once
// is_full() is true the caller releases the output of the task that has the most. Not thread-safe.
class WithheldOutputs {
 public:
  struct Output {
    NodeId consumer;
    RoutedInput input;
  };

  explicit WithheldOutputs(size_t max_bytes) : max_bytes_(max_bytes) {}

  void add(TaskId producer, Output output) {
    const size_t bytes = output.input.bundle_slice.bundle->bytes().size();
    Entry& entry = by_task_[producer];
    entry.outputs.push_back(std::move(output));
    entry.bytes += bytes;
    bytes_ += bytes;
  }

  bool is_full() const { return bytes_ > max_bytes_; }

  // Returns the task with the most bytes withheld. Requires that at least one output is being
  // withheld.
  TaskId largest_producer() const {
    return std::ranges::max_element(by_task_, {},
                                    [](const auto& task) { return task.second.bytes; })
        ->first;
  }

  // Returns the task's outputs in the order in which they were added.
  std::vector<Output> take(TaskId producer) {
    auto entry = by_task_.extract(producer);
    if (!entry) return {};
    bytes_ -= entry.mapped().bytes;
    return std::move(entry.mapped().outputs);
  }

 private:
  struct Entry {
    std::vector<Output> outputs;
    size_t bytes = 0;
  };

  const size_t max_bytes_;
  std::unordered_map<TaskId, Entry> by_task_;
  size_t bytes_ = 0;
};

}  // namespace streambox
