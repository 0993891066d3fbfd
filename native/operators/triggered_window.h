#pragma once

#include <cstddef>
#include <string>

#include "memory/pool.h"
#include "operators/aggregate_state.h"
#include "operators/unfired_panes.h"
#include "record/byte_io.h"
#include "state/chunk.h"
#include "state/value_log.h"
#include "window/panes.h"

namespace streambox {

// What a TriggeredGrouping keeps for one key and window. The state table calls its three methods to
// spill, snapshot and restore it. Not thread-safe; borrows the pool.
struct TriggeredWindow {
  explicit TriggeredWindow(Pool& pool) : panes(&pool), values(pool), aggregate(pool) {}

  // Moves the values to disk if they are long, and returns how much memory is then still in use.
  size_t spill_values(SpillArea& area) {
    return values.spill_values(area) + aggregate.external_bytes();
  }

  // These bytes are stored in snapshots. restore() may be called only on a new object, and throws
  // std::invalid_argument if the bytes are malformed.
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);

  PaneState panes;
  // The window's values, if the grouping has no native aggregate.
  ValueLog values;
  // The size of `values` just after the host last merged the accumulators in it.
  size_t merged_accumulator_bytes = 0;
  // How many rows are in no pane yet. `values` cannot tell, once rows are folded or merged.
  size_t unfired_rows = 0;
  // The attribute lets the two small members below use this one's padding.
  [[no_unique_address]] AggregateState aggregate;
  // The generation of the first row that is in no pane yet. It is not saved.
  UnfiredPanes::Tag unfired_since = UnfiredPanes::kNoTag;
  // Whether the window has changed in this task, and its trigger has yet to be evaluated.
  bool needs_evaluation = false;
};

}  // namespace streambox
