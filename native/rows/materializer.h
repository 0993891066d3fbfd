#pragma once

#include "record/bundle_writer.h"
#include "rows/columns.h"

namespace streambox {

// The end of a branch: copies the fields that the next node needs, with that node's key as the
// row's, so that it has nothing more to extract. Borrows the layouts. Immutable.
class Materializer {
 public:
  // Throws std::invalid_argument.
  Materializer(const BranchSpec& spec, const PartLayouts& parts);

  // The selected rows, of which there must be some. They were in `window` and `pane`.
  void write(const RowBatch& batch, const RowBatch::Words& timestamps, const Window& window,
             std::string_view pane, BundleWriter& out) const;

 private:
  bool has_engine_windows(uint64_t timestamp) const;
  void write_words(const RowBatch& batch, const RowBatch::Words& timestamps,
                   BundleWriter& out) const;
  std::vector<Window> explicit_windows(Timestamp timestamp) const;

  WindowingSpec windows_;
  Projection key_;
  Projection value_;
  uint64_t last_unassigned_;
};

}  // namespace streambox
