#pragma once

#include <cstdint>

#include "engine/job_state.h"
#include "engine/withheld_outputs.h"

namespace streambox {

// Carries a node's output along the plan's edges, into the queues of its consumers. The caller must
// hold the job's lock. It borrows the job's state.
class OutputRouter {
 public:
  // The task that has made some output. An exchange input has no tasks, so its `task` is 0.
  struct Producer {
    NodeId node;
    Timestamp epoch;
    uint64_t ordering_key = 0;
    TaskId task = 0;

    static Producer of(const Task& task) {
      return {task.node, task.epoch, task.ordering_key, task.id};
    }

    // The ordering key that the output has at its consumers. If two producers get the same one by
    // chance, the only effect is that their rows are not processed in parallel.
    uint64_t output_ordering_key(const Plan& plan) const {
      return ordering_key * plan.nodes.size() + node;
    }
  };

  explicit OutputRouter(JobState& job);

  // Sends the rows to every consumer of one of the producer's output ports. It releases the lock
  // for as long as it takes to partition the rows for a keyed consumer.
  void route(const Producer& producer, uint32_t port, const BundleSlice& bundle_slice);
  // Queues the output that was withheld for consumers that must get a task's output, which is one
  // Beam bundle, all at once.
  void release_withheld(const Task& task);

 private:
  void deposit(const Producer& producer, NodeId consumer, RoutedInput input) REQUIRES(job_.mutex);

  JobState& job_;
  WithheldOutputs withheld_ GUARDED_BY(job_.mutex);
};

}  // namespace streambox
