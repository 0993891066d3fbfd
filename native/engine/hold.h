#pragma once

#include <cstdint>
#include <string>

#include "record/timestamp.h"

namespace streambox {

// Something that keeps a watermark from passing a time. proto/status.proto describes the kinds and
// fields.
struct Hold {
  enum class Kind {
    kNothing = 0,
    kInput = 1,
    kSideInput = 2,
    kUnsplit = 3,
    kSplit = 4,
    kIdleSplit = 5,
    kBundle = 6,
    kCheckpoint = 7,
    kTimer = 8,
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
