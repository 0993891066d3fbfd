#pragma once

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "rows/row_layout.h"
#include "rows/row_plan.h"

namespace streambox {

// Turns groups of packed rows into their percentiles and distinct counts. While it works on a
// group, one field of all its rows is in memory. Immutable.
class Summary {
 public:
  // Throws std::invalid_argument.
  explicit Summary(SummarySpec spec);

  // A row for each group, with its key, timestamp, window and pane. Does not flush.
  void write(SlabAllocator& allocator, const BundleSlice& groups, BundleWriter& out) const;

 private:
  const SummarySpec spec_;
};

}  // namespace streambox
