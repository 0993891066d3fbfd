#pragma once

#include "kpa/reduction.h"
#include "memory/slab_allocator.h"
#include "operators/window_output.h"

namespace streambox {

// Writes the results of a GroupByKey: one row for each key, whose value is all of the key's values.
// A group that is too large to pack into a row is read in pages instead. This may reorder entries
// that have the same resident key.
void write_groups(SlabAllocator& allocator, SortedEntries sorted, const WindowOutput& out);

}  // namespace streambox
