#pragma once

#include <optional>
#include <vector>

#include "engine/barrier.h"
#include "engine/memory_governor.h"
#include "engine/nodes.h"
#include "engine/source_admission.h"
#include "engine/splits.h"

namespace streambox {

// What a running task should do next.
enum class Advice {
  kContinue = 0,
  // A node downstream is falling behind: run what Engine::next_downstream() gives.
  kHelpDownstream = 1,
  // End the task when that is convenient: it is under back pressure, or the job is over.
  kYield = 2,
  // A node downstream is falling behind and cannot be helped: pause, and ask again.
  kWait = 3,
  // Threads are idle, so a splittable stage should hand back part of its work.
  kShare = 4,
  // A snapshot is waiting: end the task soon, and report the rest of its input as unprocessed.
  kHandBack = 5,
};

// Chooses what runs next. It changes nothing. Not thread-safe; borrows all that it is given.
class Scheduler {
 public:
  struct Read {
    NodeId node;
    Splits::Candidate split;
  };

  Scheduler(const Plan& plan, const Topology& topology, const Nodes& nodes,
            const WatermarkGraph& watermarks, const SlabAllocator& allocator,
            const MemoryGovernor& governor, const Barrier& barrier,
            const std::vector<uint32_t>& stage_tasks);

  const std::vector<NodeId>& readers() const { return readers_; }
  const std::vector<NodeId>& stable_stages() const { return stable_stages_; }

  // Whether reading has paused for a snapshot. A window that is partly output puts that off.
  bool is_at_barrier() const;

  // The node whose OperatorNode::claim() gives the most urgent task.
  std::optional<NodeId> next_operator(Instant now) const;

  // Of the task that a node would give, if it may have one now.
  std::optional<Timestamp> admitted_epoch(NodeId id) const;

  // next_operator() among the nodes that never need the host.
  std::optional<NodeId> next_native_operator() const;
  // The node whose memory is needed last, of those that can spill any.
  std::optional<NodeId> coldest_operator() const;

  // A scripted source is read only when all that it has played so far has taken effect.
  std::optional<Read> next_read(Instant now, bool nothing_is_running) const;
  std::optional<Read> next_native_read(Instant now) const;
  Instant next_poll(Instant now) const;
  // Whether a native source is asleep until something arrives.
  bool awaits_senders() const;

  // A node that the producer should help before it goes on.
  std::optional<NodeId> swamped_by(NodeId producer) const;
  Advice advise(const Task& task, bool threads_are_idle) const;
  // Whether the node is under back pressure.
  bool holds_back(NodeId producer) const;

 private:
  OperatorNode& operator_at(NodeId id) const { return static_cast<OperatorNode&>(*nodes_[id]); }
  template <typename Predicate>
  std::optional<NodeId> most_urgent_operator(Predicate is_eligible) const;
  template <typename Predicate>
  std::optional<Read> most_urgent_read(Instant now, Predicate is_eligible) const;
  // A host adds threads when all of its own are blocked. Those are for the other stages.
  bool has_all_threads(NodeId id) const;
  bool must_not_receive(NodeId source) const;
  bool has_unread_backlog(Instant now) const;
  std::vector<SourceAdmission::Wait> side_input_waits() const;
  bool has_no_room_for_results(NodeId id) const;
  bool feeds_throttled_backlog(NodeId producer) const;
  bool is_clogged(NodeId producer) const;
  bool feeds_full_stage(NodeId producer) const;
  bool must_wait(NodeId producer) const;
  bool would_back_up(NodeId producer) const;
  bool waits_for_snapshot() const;
  Timestamp read_limit(NodeId reader) const;

  const Plan& plan_;
  const Topology& topology_;
  const Nodes& nodes_;
  const SlabAllocator& allocator_;
  const MemoryGovernor& governor_;
  const Barrier& barrier_;
  // How many tasks of kProcess are running, by node.
  const std::vector<uint32_t>& stage_tasks_;
  const SourceAdmission admission_;
  // The nodes that have splits.
  std::vector<NodeId> readers_;
  std::vector<NodeId> stable_stages_;
};

}  // namespace streambox
