#pragma once

#include <vector>

#include "operators/grouping_context.h"
#include "window/window_table.h"

namespace streambox {

using ClosedWindow = WindowTable<WindowBuffer>::ClosedWindow;

// The work of firing some closed windows, in phases of parallel tasks:
//   1. turn the aggregate tables into sorted runs;
//   2. fill the windows' new blocks, a level at a time;
//   3. spill the rest of each window that has begun to, or has no room to merge;
//   4. fold each slice that later windows share to one partial result a key;
//   5. merge and reduce each window, a large one by key range and small ones together.
//
// Not thread-safe. The work it returns owns what it reads, so the last task frees the windows. A
// grouping has one Closing at a time, since consecutive ones can share slices.
class Closing {
 public:
  // `windows` is not empty, and is in closing order.
  Closing(const GroupingContext& context, std::vector<ClosedWindow> windows);

  // Only some work that must be done before a window that ends at `end` can close.
  Closing(const GroupingContext& context, Timestamp end, Work preparation);

  // The earliest timestamp that the results will bear.
  Timestamp hold() const { return hold_; }

  bool is_large() const { return is_large_; }

  // The next phase, to be asked for once all of the one before has run. Empty at the end.
  std::vector<Work> next_phase();

 private:
  enum class Phase { kEmptyTables, kFillBlocks, kSpillRest, kCompactSlices, kWriteResults, kDone };

  std::vector<Work> empty_tables() const;
  // Empty once all are filled.
  std::vector<Work> fill_lowest_blocks();
  std::vector<Work> spill_rest() const;
  std::vector<Work> compact_shared_slices() const;
  std::vector<Work> write_results();
  std::vector<KeyRange> ranges_for(size_t rows, size_t bytes = 0) const;

  const GroupingContext& context_;
  std::vector<ClosedWindow> windows_;
  Work preparation_;
  const Timestamp hold_;
  const bool is_large_;
  Phase phase_ = Phase::kEmptyTables;
};

}  // namespace streambox
