#pragma once

#include <span>

#include "rows/column_vector.h"

namespace streambox {

// Divides `rows` into groups whose rows have equal values in all of `columns`, by the columns'
// dictionary codes. No group is empty, and two may have the same values. Returns no groups unless
// all the columns have dictionaries, and those are so short that groups are large.
std::span<const Selection> group_by_dictionary(std::span<const ColumnVector> columns,
                                               Selection rows, ScratchArena& arena);

}  // namespace streambox
