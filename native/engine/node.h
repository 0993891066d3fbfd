#pragma once

#include <memory>
#include <optional>

#include "engine/hold.h"
#include "engine/task.h"
#include "snapshot/frames.h"

namespace streambox {

class RoutedBundle;
class SideInputs;
class Splits;

// Stands for all the rows that had been deposited in a node at some moment.
struct RowMarker {
  Timestamp latest_epoch = kMinTimestamp;
  // None of them can hold the watermark at a later time.
  Timestamp latest_hold = kMinTimestamp;
  // For the node's own use.
  uint32_t generation = 0;
};

// A node of a running plan, as the engine drives it. Unless it says otherwise, every call is made
// under the engine's lock, so none may take long; the real work goes into tasks.
class Node {
 public:
  virtual ~Node() = default;

  // Takes note of the time, and of how far the node's inputs have come. Returns the earliest epoch
  // that it may still emit in on account of what it holds, or kMaxTimestamp.
  virtual Timestamp advance(Clocks upstream) = 0;

  // What gives advance() its result, leaving out any splits.
  virtual Hold earliest_hold() const { return {}; }

  // Whether no queue or unfired pane of the node still has any of the marker's rows. It is asked
  // about one marker until the answer is yes, and may be slow to say so.
  virtual bool has_passed_on(RowMarker& marker) {
    return earliest_hold().time > marker.latest_hold;
  }

  // Ends a task that this node gave out. Its outputs have all been deposited.
  virtual void retire(const Task& task, const Outcome& outcome, Instant now) = 0;

  // advance() must be called once processing time has passed this.
  virtual Timestamp next_alarm() const { return kMaxTimestamp; }

  virtual uint64_t late_rows() const { return 0; }
  virtual uint64_t dropped_timers() const { return 0; }

  // The job is draining, and reading has come as far as `frontier`. It may be called again later.
  virtual void note_drain(Timestamp /*frontier*/) {}

  // These two are called without the lock, while nothing else runs. restore_state() takes the rest
  // of one frame, and throws std::invalid_argument if that is malformed or not of this kind of
  // node.
  virtual void snapshot_state(Snapshot& /*snapshot*/) {}
  virtual void restore_state(FrameKind /*kind*/, ByteReader& /*frame*/, RestoreContext& /*thaw*/) {
    throw std::invalid_argument("a frame is of another kind of node");
  }
  // The last snapshot has become a checkpoint.
  virtual void note_checkpoint() {}
  // Of rows that wait for that.
  virtual size_t unstable_bytes() const { return 0; }

  // Null unless the node has any.
  virtual Splits* splits() { return nullptr; }
  // For one whose splits the engine reads: wakes those that have news, and makes a task native.
  virtual void collect_news(Instant /*now*/) {}
  virtual void prepare_read(Task& /*task*/) {}
  // It must not call the host after this.
  virtual void stop() {}
  virtual const SideInputs* side_inputs() const { return nullptr; }
  // Whether records are waiting for that side input.
  virtual bool awaits(size_t /*side_input*/) const { return false; }
};

// A bundle slice on its way into a node.
struct Delivery {
  // For rows from a snapshot, which come before all others.
  static constexpr uint64_t kRestoredLane = UINT64_MAX;

  BundleSlice bundle_slice;
  // The producer's node and lane, as one number.
  uint64_t lane = 0;
  // What address() made of it, if anything.
  std::shared_ptr<const RoutedBundle> routed;
  std::vector<BundleRef> by_shard;
  // Unless it is 0, the deliveries in a row that share this are parts of one of Beam's bundles.
  uint64_t bundle_id = 0;
};

// A node with inputs.
class OperatorNode : public Node {
 public:
  enum class Load {
    kLight,
    // Producers should run some of its tasks before they go on.
    kSwamped,
    // Much is queued behind tasks that are already running, so producers can only wait.
    kClogged,
  };

  // Whether a delivery must go through address(), which is called outside the lock, on any thread.
  virtual bool needs_addressing() const { return false; }
  virtual void address(Delivery& /*delivery*/) const {}
  virtual void deposit(Timestamp epoch, Delivery delivery) = 0;

  virtual Load load() const { return Load::kLight; }

  // The epoch of the task that claim() would give, if there is one.
  virtual std::optional<Timestamp> next_epoch() const = 0;
  virtual void claim(Task& task) = 0;
  // Whether its tasks would be cheaper for waiting until more has been read, and can afford to.
  virtual bool is_gathering() const { return false; }

  // Whether claim() would give a task that is bound by DRAM's bandwidth, and that can wait.
  virtual bool is_dram_heavy() const { return false; }
  // How many bundles are waiting for such tasks.
  virtual size_t backlog() const { return 0; }

  // If it has enough in memory to be worth spilling: the event time at which the coldest is needed.
  virtual std::optional<Timestamp> coldest() const { return std::nullopt; }
  virtual void claim_spill(Task& /*task*/) {}
  // Whether its next tasks give out more than memory could hold at once.
  virtual bool has_large_results() const { return false; }
  // Whether it has no rows to take, and could as well fire what is due after a snapshot.
  virtual bool has_only_panes_to_fire() const { return false; }
};

}  // namespace streambox
