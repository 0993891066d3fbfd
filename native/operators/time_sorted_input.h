#pragma once

#include <span>
#include <vector>

#include "operators/deferred_rows.h"

namespace streambox {

// The input of one shard of a DoFn that has Beam's @RequiresTimeSortedInput. A row is held until no
// earlier row can be accepted, which is when a window that ended at the row's time would close.
//
// Not thread-safe; borrows the allocator, the spill area and the shard's keyed state.
class TimeSortedInput {
 public:
  TimeSortedInput(SlabAllocator& allocator, const ShardSpilling& spilling,
                  const Windowing& windowing, ShardMemory& keyed_state)
      : windowing_(windowing), rows_(allocator, spilling, windowing, keyed_state) {}

  // Copies the rows, except those that are too late to be sorted, which it counts and drops.
  void add(std::span<const Batch::RowRange> ranges);
  // Removes and returns the earliest of the rows that `watermark` releases, in order of time.
  std::vector<Batch::RowRange> take_due(Timestamp watermark, size_t max_rows, size_t max_bytes);

  // Returns `next`, lowered where needed so that its event-time timer is due when the earliest row
  // is released, and its watermark hold does not pass that row.
  NextTimers include_in(NextTimers next) const;
  uint64_t late_rows() const { return late_rows_; }
  // The memory of the held rows and of the keyed state together.
  ShardMemory& memory() { return rows_; }

 private:
  const Windowing windowing_;
  DeferredRows rows_;
  uint64_t late_rows_ = 0;
};

}  // namespace streambox
