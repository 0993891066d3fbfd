#pragma once

#include <chrono>

#include "record/timestamp.h"

namespace streambox {

using Instant = std::chrono::steady_clock::time_point;

// What the engine needs from whoever lends it threads. Called from any of those threads, possibly
// under the engine's lock, so an implementation must not block or call the engine.
class Host {
 public:
  virtual ~Host() = default;

  virtual Instant now() = 0;

  // Processing time, in milliseconds since 1970.
  virtual Timestamp wall_time() = 0;

  // There may be work: have one idle thread ask the engine for a task again. If none is asleep yet,
  // the next that would sleep must ask again instead.
  virtual void wake_one() = 0;

  // The job is over: no thread may sleep from now on.
  virtual void wake_all() = 0;
};

}  // namespace streambox
