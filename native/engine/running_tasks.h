#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/task.h"

namespace streambox {

// Owns the tasks that have been claimed and not completed, and counts them. Not thread-safe.
class RunningTasks {
 public:
  // Each task, by its id.
  using Table = std::unordered_map<TaskId, std::unique_ptr<Task>>;

  explicit RunningTasks(size_t node_count) : process_tasks_(node_count) {}

  TaskId new_id() { return ++last_id_; }
  TaskId last_id() const { return last_id_; }

  Task& add(std::unique_ptr<Task> task) {
    count(*task, 1);
    const TaskId id = task->id;
    return *tasks_.emplace(id, std::move(task)).first->second;
  }

  // Removes the task, and returns it. Requires that the task is running.
  std::unique_ptr<Task> remove(TaskId id) {
    std::unique_ptr<Task> task = std::move(tasks_.extract(id).mapped());
    count(*task, -1);
    return task;
  }

  // Throws std::invalid_argument if the task is not running.
  Task& at(TaskId id) const {
    const auto found = tasks_.find(id);
    if (found == tasks_.end()) {
      throw std::invalid_argument("task " + std::to_string(id) + " is not running");
    }
    return *found->second;
  }

  const Table& all() const { return tasks_; }
  bool empty() const { return tasks_.empty(); }

  // Nested tasks share a thread with another task, and so are not counted here.
  uint32_t busy_threads() const { return busy_threads_; }
  uint32_t spills() const { return spills_; }
  // How many of the node's tasks are of kind kProcess, in which the host runs a stage over its
  // input.
  uint32_t process_tasks(NodeId node) const { return process_tasks_[node]; }

 private:
  void count(const Task& task, int change) {
    if (!task.nested) busy_threads_ += change;
    if (task.kind == TaskKind::kSpill) spills_ += change;
    if (task.kind == TaskKind::kProcess) process_tasks_[task.node] += change;
  }

  Table tasks_;
  TaskId last_id_ = 0;
  uint32_t busy_threads_ = 0;
  uint32_t spills_ = 0;
  std::vector<uint32_t> process_tasks_;
};

}  // namespace streambox
