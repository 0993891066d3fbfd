#pragma once

#include <string_view>

#include "operators/buffered_rows_tracker.h"
#include "operators/timer_loop_breaker.h"
#include "operators/working_set.h"

namespace streambox {

// Applies a log of mutations from the host to the state and timers of the running task's work
// items. A mutation selects a work item, or appends, replaces or erases its state, or sets or
// clears one of its timers; docs/dev/formats.md has the bytes. `buffers`, which infers where the
// DoFn buffers rows, is told of erased state. `loops`, which ends endless loops of timers, is told
// of changed timers. Erasing state may rewrite pages of its entries, which go to `area` if that is
// not null and memory is short. Throws std::invalid_argument for malformed bytes or an unknown work
// item.
void apply_mutations(std::string_view log, WorkingSet& working_set, BufferedRowsTracker& buffers,
                     TimerLoopBreaker& loops, SpillArea* area);

}  // namespace streambox
