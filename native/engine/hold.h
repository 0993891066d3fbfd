#pragma once

#include <cstdint>
#include <string>

#include "record/timestamp.h"

namespace streambox {

// Something that keeps a watermark from passing a time. It mirrors the Hold message of
// proto/status.proto.
struct Hold {
  enum class Kind {
    // The node has finished.
    kNothing = 0,
    // The watermark of the upstream node `index`.
    kInput = 1,
    // Records or a delayed read, waiting for the side input that the node `index` collects.
    kSideInput = 2,
    // A source that has yet to be split.
    kUnsplit = 3,
    // The split or restriction `index`, which has more to read.
    kSplit = 4,
    // Like kSplit, but the split's reads have found nothing for a second.
    kIdleSplit = 5,
    // Records that are queued, or in a task.
    kBundle = 6,
    // Records that wait for a checkpoint, because the step needs stable input.
    kCheckpoint = 7,
    // A timer that is due or has an earlier output timestamp. `timer` is its name, if known.
    kTimer = 8,
    // Records in a window that is open, or is being output.
    kWindow = 9,
  };

  Kind kind = Kind::kNothing;
  Timestamp time = kMaxTimestamp;
  uint32_t index = 0;
  std::string timer;

  // Keeps the earlier of the two holds, or this one if they are equal.
  void include(Hold other) {
    if (other.time < time) *this = std::move(other);
  }
};

}  // namespace streambox
