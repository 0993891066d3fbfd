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
class Barrier {
 public:
  enum class Phase { kUnrestored, kRestoring, kRunning, kFrozen, kWriting };

  explicit Barrier(bool restores) : phase(restores ? Phase::kUnrestored : Phase::kRunning) {}

  bool admits_tasks() const { return phase == Phase::kRunning || phase == Phase::kWriting; }
  bool is_gathering() const { return wanted_ && phase == Phase::kRunning; }
  bool is_wanted() const { return wanted_.has_value(); }

  // Requests that wait together are met by one snapshot, with all their TaskFlags.
  void request(uint32_t flags) { wanted_ = wanted_.value_or(0) | flags; }

  // Returns its flags.
  uint32_t freeze() {
    phase = Phase::kFrozen;
    return std::exchange(wanted_, std::nullopt).value_or(0);
  }

  Phase phase;
  // Whether the last snapshot is now the job's newest checkpoint.
  bool was_stored = false;
  bool has_stored_end = false;
  bool is_draining = false;

 private:
  std::optional<uint32_t> wanted_;
};

}  // namespace streambox
