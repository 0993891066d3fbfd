#pragma once

#include <optional>
#include <vector>

#include "engine/input_overflow.h"
#include "engine/node.h"
#include "engine/plan.h"
#include "operators/shard_memory.h"
#include "operators/unfired_panes.h"
#include "progress/containers.h"

namespace streambox {

// Schedules an operator that keeps state by key. Its keys are in shards, each with one task at a
// time. A shard takes its epochs in order: before an epoch's rows, it attends to all that the
// epoch's watermark makes due. Shards do not wait for each other.
class KeyedNode : public OperatorNode {
 public:
  bool needs_addressing() const final { return true; }
  void address(Delivery& delivery) const final;
  void deposit(Timestamp epoch, Delivery delivery) final;
  Timestamp advance(Clocks upstream) final;
  Hold earliest_hold() const final;
  Timestamp next_alarm() const final;
  Load load() const final;
  std::optional<Timestamp> next_epoch() const final;
  void claim(Task& task) final;
  bool is_gathering() const final;
  void retire(const Task& task, const Outcome& outcome, Instant now) final;
  uint64_t late_rows() const final;
  std::optional<Timestamp> coldest() const final;
  void claim_spill(Task& task) final;
  bool has_large_results() const final;
  void snapshot_state(Snapshot& snapshot) final;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) final;

 protected:
  // What a shard's operator has to say between tasks.
  struct Status {
    NextTimers next_timers;
    uint64_t late_rows = 0;
    // It wants a task with an empty batch before any other.
    bool has_follow_up = false;
    // The name of a timer whose output timestamp is the next timers's hold, if there is one.
    std::string holding_timer;
    UnfiredPanes::Generation oldest_unfired_generation = UnfiredPanes::kNone;
  };

  // With bounded input nothing is late, so the watermark stands still until the input has ended.
  KeyedNode(SlabAllocator& allocator, const Windowing& windowing, bool bounded, const Plan& plan,
            SpillArea* spill);

  uint32_t shard_count() const { return sharding_.shards; }
  const ShardSpilling& spilling() const { return spilling_; }
  bool has_queued_rows() const { return queued_bytes_ > 0 || !overflow_.empty(); }

  // The one that a shard's UnfiredPanes must begin before each task.
  UnfiredPanes::Generation generation() const { return generation_; }
  // Whether the marker's rows have left the queues, and the panes that they joined have fired. A
  // shard whose every event time is after `expiry` is taken to have none of those panes.
  bool has_fired(RowMarker& marker, Timestamp expiry = kMaxTimestamp);

  // What the holds of its shards' next timers are.
  virtual Hold::Kind kind_of_holds() const { return Hold::Kind::kWindow; }
  virtual bool is_blocked() const { return false; }
  virtual void note_task_ended(uint32_t /*shard*/) {}
  // Fills in how the task's shard will do the batch.
  virtual void assign(Task& task, Batch batch) = 0;
  virtual Status status_of(uint32_t shard) const = 0;
  virtual ShardMemory& memory_of(uint32_t shard) = 0;

 private:
  // In place of a shard, for a task that routes or spills the overflow.
  static constexpr uint32_t kOverflow = UINT32_MAX;

  enum class Need { kNothing, kFollowUp, kWhatIsDue, kRows };

  struct Shard {
    Containers<Batch::RowRange> inbox;
    Status status;
    // As of its last task.
    size_t spillable_bytes = 0;
    bool has_spilled = false;
    // The running task's epoch.
    std::optional<Timestamp> running;
    // Lets rows and processing-time timers take turns.
    bool last_took_rows = true;
    // In processing time, when its inbox last ceased to be empty.
    Timestamp gathering_since = kMinTimestamp;
  };

  bool must_overflow() const;
  void add_to_inboxes(Timestamp epoch, const std::shared_ptr<const RoutedBundle>& rows,
                      uint64_t bundle_id);
  bool can_route_overflow() const;
  bool any_is_running() const;
  // No row that is queued, or in a task, has an earlier one.
  Timestamp earliest_queued_epoch() const;
  Timestamp watermark_of(const Shard& shard) const;
  Timestamp hold_of(const Shard& shard) const;
  Need need_of(const Shard& shard) const;
  std::optional<uint32_t> most_urgent_shard() const;
  void take_rows(Shard& shard, Batch& batch);
  void refresh(uint32_t index);
  bool is_worth_spilling(const Shard& shard) const;
  bool must_spill_first(const Shard& shard) const;
  void start_spill(Task& task, uint32_t shard);

  SlabAllocator& allocator_;
  const Windowing windowing_;
  const bool bounded_;
  const Sharding sharding_;
  const ShardSpilling spilling_;
  const size_t swamping_bytes_;
  std::vector<Shard> shards_;
  InputOverflow overflow_;
  Timestamp input_watermark_ = kMinTimestamp;
  // As the shards see it, so its watermark has not passed the overflow.
  Clocks upstream_{kMinTimestamp, kMinTimestamp};
  size_t queued_bytes_ = 0;
  size_t spillable_bytes_ = 0;
  uint32_t last_claimed_ = 0;
  UnfiredPanes::Generation generation_ = 1;
};

}  // namespace streambox
