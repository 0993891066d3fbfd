#pragma once

#include "kpa/reduction.h"
#include "memory/slab_allocator.h"
#include "operators/join_side.h"
#include "operators/window_output.h"

namespace streambox {

// Writes the results of a GroupByKey: one row for each key, whose value is all of the key's values.
// A group that is too large to pack into a row is read in pages instead. This may overwrite the
// entries.
//
// For a join, a key that lacks one of the `required_sides` is left out, unless it is on disk as a
// large group, or shares its resident key with keys that have those sides.
void write_groups(SlabAllocator& allocator, SortedEntries sorted, const WindowOutput& out,
                  SideSet required_sides = 0);

}  // namespace streambox
