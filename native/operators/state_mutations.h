#pragma once

#include <string_view>

#include "operators/buffered_rows_tracker.h"
#include "operators/timer_loop_breaker.h"
#include "operators/working_set.h"

namespace streambox {

// Applies a log of mutations from the host to the state and timers of the running task's work
// items, and tells `buffers` and `loops` of the changes that concern them. docs/dev/formats.md has
// the log's format. Erasing state may rewrite pages, which go to `area` if that is not null and
// memory is short. Throws std::invalid_argument for malformed bytes or an unknown work item.
void apply_mutations(std::string_view log, WorkingSet& working_set, BufferedRowsTracker& buffers,
                     TimerLoopBreaker& loops, SpillArea* area);

}  // namespace streambox
