#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/job_state.h"
#include "engine/status.h"

namespace streambox {

// Reports on a running job: each node's figures, and what holds its watermark. Thread-safe; borrows
// the job's state.
class JobMonitor {
 public:
  explicit JobMonitor(JobState& job) : job_(job) {}

  // Returns the job's status. It visits every node, so it is for an occasional poll. It also has
  // the AckTracker work out which tasks' input may now be acknowledged.
  EngineStatus status();

  // The node's output watermark. Throws std::out_of_range if there is no such node.
  Timestamp watermark(NodeId node) const;
  uint64_t late_rows(NodeId node) const;
  uint64_t spilled_bytes() const { return job_.spill ? job_.spill->written_bytes() : 0; }
  // Describes the job's high-bandwidth memory (HBM) in a line for its log. The line is empty if
  // there is no HBM and none was asked for.
  std::string describe_hbm() const;

  // How many times a node has been looked at to propagate watermarks or to choose a task. It
  // measures the work done under the job's lock without depending on a clock.
  uint64_t node_visits() const;

 private:
  void refresh_node_statuses(Instant now) REQUIRES(job_.mutex);
  void explain_watermark(NodeId id, Instant now) REQUIRES(job_.mutex);
  Hold own_hold(NodeId id, Instant now) const REQUIRES(job_.mutex);
  // The node that collects a side input which this node's records are waiting for, if there is one.
  std::optional<NodeId> awaited_view(NodeId id) const REQUIRES(job_.mutex);

  JobState& job_;
};

}  // namespace streambox
