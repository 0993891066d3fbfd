#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "engine/delay_stopwatch.h"
#include "engine/nodes.h"
#include "engine/ready_queue.h"
#include "engine/topology.h"
#include "progress/watermark_graph.h"

namespace streambox {

// Propagates watermarks through a running plan. It visits only the nodes that have changed, and
// goes on downstream only as far as their watermarks move.
//
// Whoever changes a node's input or holds must call note_changed(), which also tells the
// ReadyQueue. Not thread-safe; borrows all that it is given.
class ProgressTracker {
 public:
  // The nodes read `processing_time`, and propagate() sets it.
  ProgressTracker(const Plan& plan, const Topology& topology, const Nodes& nodes, ReadyQueue& ready,
                  Timestamp& processing_time);

  void note_changed(NodeId id);
  void note_all_changed();

  // Pauses or resumes every node for an unaligned barrier. A paused node starts no work that the
  // snapshot can store instead.
  void set_paused(bool is_paused);

  // Brings all watermarks up to date, and expires the side input windows that no stage can need.
  void propagate(Timestamp processing_time, Instant now);

  const WatermarkGraph& watermarks() const { return watermarks_; }
  // Sets a node's watermarks from a snapshot. It must come before the first propagate().
  void restore(NodeId id, Timestamp input, Timestamp output) {
    watermarks_.restore(id, input, output);
  }

  // propagate() must be called once processing time has passed this.
  Timestamp next_processing_timer() const {
    return alarms_.empty() ? kMaxTimestamp : alarms_.begin()->first;
  }
  // Whether every node's output watermark has reached the end of time.
  bool is_finished() const { return unfinished_nodes_ == 0; }
  // The longest that the node's output has recently taken to follow the sources' watermark.
  Instant::duration recent_delay(NodeId id, Instant now);

  // How many times propagate() has visited a node.
  uint64_t visits() const { return visits_; }

 private:
  struct Tracked {
    DelayStopwatch stopwatch;
    // The time of the node's next processing-time timer that is not yet due.
    Timestamp alarm = kMaxTimestamp;
    bool is_pending = false;
    bool is_finished = false;
  };

  void enqueue(NodeId id);
  void visit(NodeId id, Instant now);
  void set_alarm(NodeId id, Timestamp alarm);
  void expire_side_input(NodeId view);

  const Topology& topology_;
  const Nodes& nodes_;
  ReadyQueue& ready_;
  Timestamp& processing_time_;
  WatermarkGraph watermarks_;
  std::vector<Tracked> tracked_;
  // The nodes to visit, least id first. Ids are in topological order, so each node is visited at
  // most once in a propagation, after all of its inputs.
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> pending_;
  std::set<std::pair<Timestamp, NodeId>> alarms_;
  // The side input nodes that the current propagation has visited, or whose readers' watermarks it
  // has moved.
  std::set<NodeId> views_to_expire_;
  size_t unfinished_nodes_;
  bool is_paused_ = false;
  uint64_t visits_ = 0;
};

}  // namespace streambox
