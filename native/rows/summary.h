#pragma once

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "rows/row_layout.h"
#include "rows/row_plan.h"

namespace streambox {

// Computes percentiles and distinct counts for each group of packed rows that a GroupByKey gives.
// Each of those is a measure, and is one field of the result. While it works on a group, one field
// of all its rows is in memory. Immutable.
class Summary {
 public:
  // Throws std::invalid_argument if a measure is invalid.
  explicit Summary(SummarySpec spec);

  // Writes a row for each group, with the group's key, timestamp, window and pane. It does not
  // flush `out`.
  void write(SlabAllocator& allocator, const BundleSlice& groups, BundleWriter& out) const;

 private:
  const SummarySpec spec_;
};

}  // namespace streambox
