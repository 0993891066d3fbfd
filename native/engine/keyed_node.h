#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/input_overflow.h"
#include "engine/node.h"
#include "engine/nodes.h"
#include "engine/plan.h"
#include "engine/shard_index.h"
#include "operators/shard_memory.h"
#include "operators/unfired_panes.h"
#include "progress/containers.h"

namespace streambox {

// Schedules an operator that keeps state by key. The keys are divided into shards, and each shard
// has one task at a time. A shard takes its epochs in order: before an epoch's rows, it fires all
// the timers that the epoch's watermark makes due. Shards do not wait for each other.
//
// A subclass owns the operator's shards, and creates the tasks that run them.
class KeyedNode : public Node,
                  public Consumer,
                  public Schedulable,
                  public Spillable,
                  public Checkpointed {
 public:
  Timestamp advance(Timestamp input_watermark) final;
  Timestamp next_processing_timer() const final;
  Hold earliest_hold() const final;
  Dropped dropped() const override;

  bool needs_partitioning() const final { return true; }
  void partition(RoutedInput& input) const final;
  void deposit(Timestamp epoch, RoutedInput input) final;

  Readiness readiness() const final;
  std::unique_ptr<Task> claim(const TaskContext& context) final;
  bool is_batching() const final;

  std::optional<Timestamp> latest_next_use() const final;
  std::unique_ptr<Task> claim_spill(const TaskContext& context) final;

  void snapshot_state(Snapshot& snapshot) final;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& context) final;

 protected:
  // What a shard's operator reports between tasks.
  struct ShardStatus {
    NextTimers next_timers;
    uint64_t late_rows = 0;
    // Whether the shard needs a follow-up: a task with no rows, such as a merge of accumulators,
    // that must run before any other.
    bool has_follow_up = false;
    // The name of a timer whose output timestamp is `next_timers.hold`, if there is one.
    std::string holding_timer;
    // The oldest generation that still has rows in a pane that has not fired.
    UnfiredPanes::Generation oldest_unfired_generation = UnfiredPanes::kNone;
  };

  // The work that claim() has chosen for one shard.
  struct Assignment {
    const TaskContext& context;
    KeyedNode& owner;
    uint32_t shard;
    Timestamp epoch;
    Urgency urgency;
    Batch batch;
  };

  // A task that has exclusive use of one shard until it completes.
  class ShardTask : public Task {
   public:
    // A keyed task reports its shard where a source's task reports its split.
    uint32_t split() const final { return shard_; }
    Timestamp watermark() const final { return watermark_; }

   protected:
    ShardTask(TaskKind task_kind, const Assignment& assignment)
        : Task(task_kind, assignment.context, assignment.epoch),
          owner_(assignment.owner),
          shard_(assignment.shard),
          watermark_(assignment.batch.clocks.watermark) {
      ordering_key = assignment.shard;
      urgency = assignment.urgency;
    }

   private:
    void retire(const Outcome& /*outcome*/, Instant /*now*/) final { owner_.release(shard_); }

    KeyedNode& owner_;
    const uint32_t shard_;
    const Timestamp watermark_;
  };

  // Puts a batch through a shard whose operator needs no user code.
  template <typename Operator>
  class NativeBatchTask final : public ShardTask {
   public:
    NativeBatchTask(Assignment assignment, Operator& shard)
        : ShardTask(TaskKind::kIngest, assignment),
          operator_(shard),
          batch_(std::move(assignment.batch)) {}

   private:
    std::optional<Outcome> run(const TaskOutput& output) override {
      operator_.process(batch_, output.results);
      return Outcome{};
    }

    Operator& operator_;
    const Batch batch_;
  };

  static constexpr size_t kDefaultMaxBatchBytes = size_t{8} << 20;

  // Bounded input has no late rows, so the shards' watermark stands still until the input has
  // ended. A batch is the rows that one task takes from a shard's queue. The longer it is, the more
  // rows share the cost of looking up a key's state, but the longer they wait under a backlog.
  KeyedNode(const Windowing& windowing, bool bounded, const Plan& plan,
            const NodeServices& services, size_t max_batch_bytes = kDefaultMaxBatchBytes);

  uint32_t shard_count() const { return sharding_.shards; }
  const ShardSpilling& spilling() const { return spilling_; }
  bool has_queued_rows() const { return queued_bytes_ > 0 || !overflow_.empty(); }

  // The current generation. A subclass must pass it to the shard's UnfiredPanes before each task.
  UnfiredPanes::Generation generation() const { return generation_; }
  // Whether the rows that the node had when `marker` was made have left the queues, and the panes
  // that they joined have fired. A shard whose event-time timers are all after `expiry` is taken to
  // have none of those panes.
  bool has_fired(RowMarker& marker, Timestamp expiry = kMaxTimestamp);

  virtual std::unique_ptr<Task> make_task(Assignment assignment) = 0;
  virtual ShardStatus status_of(uint32_t shard) const = 0;
  virtual ShardMemory& memory_of(uint32_t shard) = 0;
  // How the job's status describes a hold that comes from a shard's timers.
  virtual Hold::Kind kind_of_holds() const { return Hold::Kind::kWindow; }
  // Whether no row can be processed until a side input is ready.
  virtual bool awaits_side_input() const { return false; }
  // Whether the node still starts tasks while it is paused for an unaligned barrier.
  virtual bool runs_while_paused() const = 0;
  // Called under the engine's lock after each of the shard's tasks.
  virtual void note_task_ended(uint32_t /*shard*/) {}

 private:
  class RouteOverflowTask;

  // What a shard's next task is for.
  enum class Need { kFollowUp, kTimers, kRows };

  struct Shard {
    Containers<Batch::RowRange> queue;
    // These three are as of the shard's last task.
    ShardStatus status;
    size_t spillable_bytes = 0;
    bool has_spilled = false;
    // The running task's epoch, or nothing if the shard is idle.
    std::optional<Timestamp> running_epoch;
    // Lets rows and processing-time timers take turns.
    bool last_took_rows = true;
    // The processing time at which the queue last ceased to be empty.
    Timestamp queued_at = kMinTimestamp;
  };

  // Whether new input must wait in `overflow_`, which can spill, instead of in the shards' queues.
  bool must_overflow() const;
  bool can_route_overflow() const;
  void add_to_queues(Timestamp epoch, const std::shared_ptr<const RoutedBundle>& rows,
                     uint64_t bundle_id);
  // No row that is queued, or in a task, has an earlier epoch.
  Timestamp earliest_queued_epoch() const;

  // Updates the shard's entry in `index_`. It must be called after every change to a shard.
  void reindex(uint32_t index);
  // The shard's input watermark, which does not pass its queued rows.
  Timestamp watermark_of(const Shard& shard) const;
  Timestamp hold_of(const Shard& shard) const;
  bool has_due_timer(const ShardTimes& times) const;
  bool has_work(const ShardTimes& times) const;
  Need need_of(const Shard& shard) const;
  uint32_t most_urgent_shard() const;
  std::optional<Timestamp> next_epoch() const;
  void take_rows(Shard& shard, Batch& batch);

  // Marks the shard as running, and returns the epoch of its task.
  Timestamp acquire(uint32_t index);
  // Marks the shard as idle again, and puts back in its queue any rows that its task left.
  void release(uint32_t index);
  void refresh_status(uint32_t index);

  bool is_worth_spilling(const Shard& shard) const;
  bool must_spill_first(const Shard& shard) const;
  std::unique_ptr<Task> spill_shard(const TaskContext& context, uint32_t index);

  SlabAllocator& allocator_;
  // The processing time at which watermarks last advanced.
  const Timestamp& processing_time_;
  const Windowing windowing_;
  const bool bounded_;
  const Sharding sharding_;
  const ShardSpilling spilling_;
  const size_t max_batch_bytes_;
  // With more than this in the shards' queues, the node is backlogged. It is a batch for each
  // thread.
  const size_t backlog_bytes_;
  std::vector<Shard> shards_;
  // The times at which the shards have work, kept so that scheduling need not scan every shard.
  ShardIndex index_;
  InputOverflow overflow_;
  Timestamp input_watermark_ = kMinTimestamp;
  // The input watermark as the shards see it, which does not pass the rows in the overflow.
  Timestamp shards_watermark_ = kMinTimestamp;
  size_t queued_bytes_ = 0;
  size_t spillable_bytes_ = 0;
  uint32_t running_shards_ = 0;
  uint32_t last_claimed_ = 0;
  UnfiredPanes::Generation generation_ = 1;
};

}  // namespace streambox
