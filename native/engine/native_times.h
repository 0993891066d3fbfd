#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "engine/host.h"
#include "engine/task.h"

namespace streambox {

// Adds up how long the engine has worked on each node's tasks, over all threads. Thread-safe;
// borrows the host, for its clock.
class NativeTimes {
 public:
  // Charges its own lifetime to a task's node, less that of the scopes inside it on the same
  // thread. So a source is not charged for the ingest or the spill that its emit runs.
  class Scope {
   public:
    Scope(NativeTimes& times, const Task& task)
        : times_(times),
          task_(task),
          outer_(std::exchange(innermost_, this)),
          started_(times.host_.now()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    ~Scope() {
      const Instant::duration elapsed = times_.host_.now() - started_;
      innermost_ = outer_;
      if (outer_ != nullptr) outer_->nested_ += elapsed;
      if (task_.is_job_wide()) return;
      times_.ticks_[task_.node].fetch_add((elapsed - nested_).count(), std::memory_order_relaxed);
    }

   private:
    static inline thread_local Scope* innermost_ = nullptr;

    NativeTimes& times_;
    const Task& task_;
    Scope* const outer_;
    const Instant started_;
    Instant::duration nested_{};
  };

  NativeTimes(Host& host, size_t node_count) : host_(host), ticks_(node_count) {}

  // Leaves out the scopes that are still open.
  Instant::duration of(NodeId node) const {
    return Instant::duration(ticks_[node].load(std::memory_order_relaxed));
  }

 private:
  Host& host_;
  std::vector<std::atomic<Instant::rep>> ticks_;
};

}  // namespace streambox
