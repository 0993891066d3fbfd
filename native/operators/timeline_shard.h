#pragma once

#include <memory>
#include <variant>

#include "operators/shard_memory.h"
#include "record/bundle_slice.h"

namespace streambox {

// The settings of a TimelineShard, from the message Timelines in proto/plan.proto.
struct TimelinesSpec {
  // A temporal join, which pairs a key's left and right rows that are at most `distance` apart.
  struct Join {
    Timestamp distance = 0;
  };
  // A sliding window of a key's last `count` rows, with one result for every `every` rows.
  struct LastRows {
    uint32_t count = 1;
    uint32_t every = 1;
  };

  // Whether the input is bounded. If so, the watermark stands still until the input has ended.
  bool bounded = false;
  std::variant<Join, LastRows> rule;
};

// One shard of an operator that keeps each key's rows in order of time, in the global window: a
// temporal join, or a sliding window of a key's last rows. Not thread-safe. Malformed rows throw
// std::invalid_argument.
class TimelineShard {
 public:
  // Throws std::invalid_argument for a rule that is out of range.
  static std::unique_ptr<TimelineShard> make(SlabAllocator& allocator, const TimelinesSpec& spec,
                                             const ShardSpilling& spilling = {});
  virtual ~TimelineShard() = default;

  // Handles the keys that the watermark has made due, and then adds the batch's rows. A shard that
  // can spill may leave some due keys or some rows for another call.
  virtual void process(const Batch& batch, const BundleSliceSink& results) = 0;

  virtual NextTimers next_timers() const = 0;
  virtual uint64_t late_rows() const = 0;
  virtual ShardMemory& memory() = 0;
};

}  // namespace streambox
