#pragma once

#include <memory>
#include <string_view>

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "state/value_log.h"

namespace streambox {

// Writes results that each have a window and pane of their own, and sends them on in order. For
// one thread; borrows the sink.
class GroupWriter {
 public:
  GroupWriter(SlabAllocator& allocator, size_t expected_rows, const BundleSliceSink& sink);

  // Where the next result goes. All three must last until it has been written.
  struct Place {
    const Window& window;
    std::string_view pane;
    Timestamp timestamp;
  };

  void write(const Place& place, std::string_view key, std::string_view value);
  void write_group(const Place& place, std::string_view key, ValueLog& values);

  void flush() { writer_.flush(); }
  size_t sent_bytes() const { return sent_bytes_; }

 private:
  SlabAllocator& allocator_;
  const BundleSliceSink& sink_;
  size_t sent_bytes_ = 0;
  BundleWriter writer_;
};

// A result whose values are too many to pack.
BundleSlice paged_group(SlabAllocator& allocator, const GroupWriter::Place& place,
                        std::string_view key, std::shared_ptr<const PagedValues> values);

}  // namespace streambox
