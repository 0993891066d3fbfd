#pragma once

#include <optional>
#include <utility>

#include "engine/task.h"

namespace streambox {

// Where a job is in restoring itself or taking a snapshot. Not thread-safe.
//
// Once a snapshot is wanted, reading pauses and processing time stands still. The job freezes when
// all that can still be done has been, goes on as soon as the host has noted its own state, and is
// written meanwhile. The next waits for that.
//
// Emptying the queue of a slow step could take hours, so after a short time the barrier becomes
// unaligned, as Flink's do. The host's stages then end their tasks and get no more, nothing waits
// for them, and the snapshot has their queues.
class Barrier {
 public:
  enum class Phase { kUnrestored, kRestoring, kRunning, kFrozen, kWriting };

  explicit Barrier(bool restores) : phase(restores ? Phase::kUnrestored : Phase::kRunning) {}

  bool admits_tasks() const { return phase == Phase::kRunning || phase == Phase::kWriting; }
  bool is_gathering() const { return wanted_ && phase == Phase::kRunning; }
  bool is_wanted() const { return wanted_.has_value(); }

  // Requests that wait together are met by one snapshot, with all their TaskFlags. A job that has
  // halted, and is asked to halt again, must do no more in between: the first snapshot lacks that.
  void request(uint32_t flags) {
    wanted_ = wanted_.value_or(0) | flags;
    stays_halted_ |= phase == Phase::kFrozen && (flags & kHalts) != 0;
  }

  bool is_unaligned() const { return is_unaligned_; }
  // Whether the last snapshot was.
  bool was_unaligned() const { return was_unaligned_; }

  // Call it often while gathering, if the snapshot may be unaligned.
  void note_time(Instant now) {
    if (!gathering_since_) gathering_since_ = now;
    is_unaligned_ =
        !flooding_task_ && (stays_halted_ || now - *gathering_since_ >= kAlignedTimeout);
  }

  // One element may have no end of output. Back pressure comes back until its task has completed,
  // or it would fill the disk.
  void note_host_output(TaskId task, size_t bytes, size_t max_bytes) {
    if (!is_unaligned_ || (unaligned_bytes_ += bytes) <= max_bytes) return;
    flooding_task_ = task;
    is_unaligned_ = false;
    unaligned_bytes_ = 0;
  }
  void note_completed(TaskId task) {
    if (flooding_task_ == task) flooding_task_.reset();
  }

  // Returns its flags.
  uint32_t snapshot_state() {
    phase = Phase::kFrozen;
    was_unaligned_ = std::exchange(is_unaligned_, false);
    gathering_since_.reset();
    stays_halted_ = false;
    unaligned_bytes_ = 0;
    return std::exchange(wanted_, std::nullopt).value_or(0);
  }

  Phase phase;
  // Whether the last snapshot is now the job's newest checkpoint.
  bool was_stored = false;
  bool has_stored_end = false;
  bool is_draining = false;

 private:
  static constexpr std::chrono::milliseconds kAlignedTimeout{100};

  std::optional<uint32_t> wanted_;
  std::optional<Instant> gathering_since_;
  bool stays_halted_ = false;
  bool is_unaligned_ = false;
  bool was_unaligned_ = false;
  size_t unaligned_bytes_ = 0;
  std::optional<TaskId> flooding_task_;
};

}  // namespace streambox
