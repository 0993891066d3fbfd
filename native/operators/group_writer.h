#pragma once

#include <memory>
#include <string_view>

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "state/value_log.h"

namespace streambox {

// Writes result rows that each have a window and pane of their own, and passes them to the sink in
// order. Not thread-safe; borrows the allocator and the sink.
class GroupWriter {
 public:
  // `expected_rows` only sizes the slabs.
  GroupWriter(SlabAllocator& allocator, size_t expected_rows, const BundleSliceSink& sink);

  // The window, pane and timestamp of a result. The window and the pane are borrowed until the
  // result has been written.
  struct Metadata {
    const Window& window;
    std::string_view pane;
    Timestamp timestamp;
  };

  void write(const Metadata& metadata, std::string_view key, std::string_view value);
  // Writes one row whose value is all of `values`. If they are too large to pack into a row, the
  // row is sent at once in a bundle slice of its own, whose reader fetches the values a page at a
  // time.
  void write_group(const Metadata& metadata, std::string_view key, ValueLog& values);

  void flush() { writer_.flush(); }
  // The total size in bytes of the bundles that the sink has been given, not counting groups that
  // are read in pages.
  size_t sent_bytes() const { return sent_bytes_; }

 private:
  SlabAllocator& allocator_;
  const BundleSliceSink& sink_;
  size_t sent_bytes_ = 0;
  BundleWriter writer_;
};

// Returns a bundle slice of one row, for a group that is too large to pack. Its reader fetches
// `values` a page at a time.
BundleSlice paged_group(SlabAllocator& allocator, const GroupWriter::Metadata& metadata,
                        std::string_view key, std::shared_ptr<const PagedValues> values);

}  // namespace streambox
