#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "engine/task.h"

namespace streambox {

// Where a job is in restoring itself or taking a snapshot. Not thread-safe.
//
// Once a snapshot is requested, the barrier aligns: reading pauses, processing time stands still,
// and all the work that can still be done is done. The nodes' state is then captured. The job goes
// on as soon as the host has noted its own state, and the snapshot is written meanwhile. The next
// snapshot waits until that one has been written.
//
// Emptying the queue of a slow step could take hours, so after a short time the barrier becomes
// unaligned, as Flink's do. The host's stages then end their tasks and get no more, nothing waits
// for them, and the snapshot stores their queues.
class Barrier {
 public:
  enum class Phase { kUnrestored, kRestoring, kRunning, kCapturing, kWriting };

  // The work whose output passed the limit of note_output().
  struct Flood {
    NodeId node;
    TaskId task;
  };

  // `restores` says whether the job starts from a snapshot.
  explicit Barrier(bool restores) : phase(restores ? Phase::kUnrestored : Phase::kRunning) {}

  bool admits_tasks() const { return phase == Phase::kRunning || phase == Phase::kWriting; }
  bool is_requested() const { return requested_flags_.has_value(); }
  bool is_aligning() const { return is_requested() && phase == Phase::kRunning; }

  // Requests a snapshot. Requests that wait together are met by one snapshot, which has all their
  // TaskFlags. The flag kKeepsPaused keeps the job paused until its snapshot task completes. If a
  // request with that flag comes during such a pause, the job must do no work between the two
  // snapshots, because the first would lack that work.
  void request(uint32_t flags) {
    requested_flags_ = requested_flags_.value_or(0) | flags;
    stays_paused_ |= phase == Phase::kCapturing && (flags & kKeepsPaused) != 0;
  }

  bool is_unaligned() const { return is_unaligned_; }
  // Whether the last snapshot was unaligned.
  bool was_unaligned() const { return was_unaligned_; }

  // Makes the barrier unaligned once alignment has taken too long. Call it often while the barrier
  // is aligning, if the snapshot may be unaligned.
  void note_time(Instant now) {
    if (!aligning_since_) aligning_since_ = now;
    is_unaligned_ = !flood_ && (stays_paused_ || now - *aligning_since_ >= kAlignedTimeout);
  }

  // An unaligned barrier lifts back pressure, but one element may produce endless output, which
  // would fill the disk. So once tasks have emitted more than `max_bytes`, the barrier is aligned
  // again until end_flood() says that the work which passed the limit has ended.
  void note_output(Flood producer, size_t bytes, size_t max_bytes) {
    if (!is_unaligned_ || (unaligned_bytes_ += bytes) <= max_bytes) return;
    flood_ = producer;
    is_unaligned_ = false;
    unaligned_bytes_ = 0;
  }
  const std::optional<Flood>& flood() const { return flood_; }
  void end_flood() { flood_.reset(); }

  // Ends the alignment. Returns the flags that the snapshot was requested with.
  uint32_t begin_capture() {
    phase = Phase::kCapturing;
    was_unaligned_ = std::exchange(is_unaligned_, false);
    aligning_since_.reset();
    stays_paused_ = false;
    unaligned_bytes_ = 0;
    return std::exchange(requested_flags_, std::nullopt).value_or(0);
  }

  Phase phase;
  // Whether the last snapshot is now the job's newest checkpoint.
  bool was_stored = false;
  // Whether that checkpoint records that the job has finished.
  bool has_checkpointed_job_end = false;
  bool is_draining = false;

 private:
  static constexpr std::chrono::milliseconds kAlignedTimeout{100};

  std::optional<uint32_t> requested_flags_;
  std::optional<Instant> aligning_since_;
  // Whether a request with kKeepsPaused came during a capture. The next barrier is then unaligned
  // at once.
  bool stays_paused_ = false;
  bool is_unaligned_ = false;
  bool was_unaligned_ = false;
  // What note_output() has counted since the barrier became unaligned.
  size_t unaligned_bytes_ = 0;
  std::optional<Flood> flood_;
};

}  // namespace streambox
