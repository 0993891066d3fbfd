#pragma once

#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/hold.h"
#include "engine/task.h"

namespace streambox {

// The state handles of reading that a node has to get done: a source's splits, or what is left of a
// splittable stage's elements. A split is read by one task at a time, and the node's watermark is
// the least of its splits'. Not thread-safe.
class Splits {
 public:
  using Id = uint32_t;

  enum class Origin {
    // One task asks the host how many there are.
    kBoundedSource,
    kUnboundedSource,
    // They come from begin(). One that has caught up waits for wake().
    kSenderSlots,
    // They come from add_residual().
    kStage,
  };

  // A task that could start now. The least is the most urgent: the split furthest behind in event
  // time, unless another has been passed over for too long. Equals take turns.
  struct Candidate {
    Instant overdue_since;
    Timestamp watermark;
    Instant ready_at;
    // Empty for work that is not yet begun.
    std::optional<Id> id;

    bool operator<(const Candidate& other) const {
      return std::tie(overdue_since, watermark, ready_at) <
             std::tie(other.overdue_since, other.watermark, other.ready_at);
    }
  };

  explicit Splits(Origin origin)
      : origin_(origin), stage_(origin == Origin::kStage ? Stage::kReading : Stage::kUnsplit) {}

  Timestamp watermark() const;
  Hold hold(Instant now) const;

  void begin(uint32_t count, Instant now);
  // For a source that had ended before the job was restored.
  void end();
  void wake_untruncated(Instant now);
  // Returns false, and does nothing, if the split is running.
  bool wake(Id id, Instant now);
  void add_residual(const Residual& residual, uint64_t lane, Instant now);

  void add_restored(const Residual& residual);
  std::vector<Residual> residuals() const;

  // A bounded source's split that has been begun and has not caught up. A snapshot must wait for
  // it.
  std::optional<Candidate> restless_candidate() const;
  // Considers only splits whose watermark is at most `limit`.
  std::optional<Candidate> candidate(Instant now, Timestamp limit) const;
  void claim(const Candidate& candidate, Task& task);
  void retire(const Task& task, const Outcome& outcome, Instant now);

  // When the next split that had no records is due to be asked again.
  std::optional<Instant> next_poll(Instant now) const;
  // Whether a sender slot has ended since the last call. Its sender then waits for a checkpoint.
  bool take_finished_sender() { return std::exchange(has_finished_sender_, false); }
  bool has_caught_up_split() const { return caught_up_count_ > 0; }
  Timestamp watermark_of(Id open_split) const { return open_.at(open_split).watermark; }

 private:
  enum class Stage { kUnsplit, kSplitting, kReading };

  struct Split {
    Timestamp watermark = kMinTimestamp;
    bool running = false;
    Instant ready_at;
    // Zero unless its last read ran out of records.
    Instant::duration poll_interval{};
    BundleRef residual;
    uint64_t lane = 0;
    bool is_truncated = false;
    // Since when its reads have found no records at all.
    Instant empty_since = Instant::max();
  };

  void add(Id id, Split split);
  Split take_running(Id id);

  Origin origin_;
  Stage stage_;
  // Splits begun and not exhausted. A bounded source begins each only when a thread is free, since
  // it may have very many.
  std::unordered_map<Id, Split> open_;
  std::set<std::pair<Timestamp, Id>> by_watermark_;
  // Those that are not running, by when they may.
  std::set<std::pair<Instant, Id>> waiting_;
  size_t caught_up_count_ = 0;
  bool has_finished_sender_ = false;
  uint32_t split_count_ = 0;
  uint32_t next_split_ = 0;
  uint32_t next_residual_ = 0;
  // When the last task ended. Work that is not yet begun has waited since then.
  Instant last_served_ = Instant::min();
};

}  // namespace streambox
