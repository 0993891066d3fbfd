#pragma once

#include <algorithm>
#include <memory>

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "record/window.h"

namespace streambox {

class LargeGroups;

// Where one task writes the results of one closed window of a Grouping. All of it is borrowed.
struct WindowOutput {
  const Window& window;
  // The caller has already started the window's span in this writer.
  BundleWriter& writer;
  // Takes a result that needs a bundle slice of its own, because its values are read in pages.
  const BundleSliceSink& sink;
  // Keeps the window's rows alive, for a result that points into them.
  const std::shared_ptr<const void>& rows_owner;
  // Set only if the window has spilled. It keeps on disk the values of keys that have very many. A
  // key's rows are added to it if it already has values of that key, or if they are too large to
  // pack into one row. The caller writes the results of those keys last.
  LargeGroups* large_groups = nullptr;

  // The timestamp of the results. It is clamped because the last fixed or sliding windows end after
  // the latest time that a row can have.
  Timestamp timestamp() const { return std::min(window.max_timestamp, kMaxTimestamp); }
};

}  // namespace streambox
