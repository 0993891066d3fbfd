#pragma once

#include "record/bundle_writer.h"
#include "rows/columns.h"

namespace streambox {

// The last operation of a branch of a row plan. It copies the fields that the next node needs into
// a bundle. That node's key becomes the row's key, so the node has nothing more to extract. Borrows
// the layouts in `parts`, which describe the rows' values, keys and look-up matches. Immutable.
class Materializer {
 public:
  // Throws std::invalid_argument if the columns or the windows are invalid.
  Materializer(const BranchSpec& spec, const PartLayouts& parts);

  // Writes the batch's selected rows, of which there must be at least one. `window` and `pane` are
  // those of the input.
  void write(const RowBatch& batch, const RowBatch::Words& timestamps, const Window& window,
             std::string_view pane, BundleWriter& out) const;

 private:
  bool assigner_covers(uint64_t timestamp) const;
  // The fast path of write(), for a key and a value that are each one 8-byte field.
  void write_words(const RowBatch& batch, const RowBatch::Words& timestamps,
                   BundleWriter& out) const;
  std::vector<Window> explicit_windows(Timestamp timestamp) const;

  WindowingSpec windows_;
  Projection key_;
  Projection value_;
  // From 0 up to this timestamp, the assigner gives the same windows as Beam's window functions.
  uint64_t max_covered_timestamp_;
};

}  // namespace streambox
