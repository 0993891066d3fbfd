#pragma once

#include <string>
#include <vector>

#include "record/bundle_writer.h"

// Rows on their way from one fragment of a plan to another. docs/formats.md has the bytes.

namespace streambox {

// Not thread-safe.
class ExchangeBufferWriter {
 public:
  // Of the rows that follow. It lasts until the next call, or take().
  void start_span(const Window& window, std::string_view pane);
  void append(Timestamp timestamp, std::string_view key, std::string_view value);

  size_t size() const { return size_; }
  std::string take();

 private:
  char* make_room(size_t bytes);
  void end_span();

  std::string bytes_;
  size_t size_ = 0;
  // Where the open span's count goes, or 0.
  size_t count_offset_ = 0;
  uint32_t count_ = 0;
  Timestamp last_timestamp_ = 0;
  uint64_t bundle_bytes_ = 0;
};

// Joins exchange buffers, which an exchange has made small, into bundles. Not thread-safe; borrows
// the allocator.
class Inbox {
 public:
  Inbox(SlabAllocator& allocator, size_t bundle_bytes)
      : allocator_(allocator), bundle_bytes_(bundle_bytes) {}

  void add(std::string exchange_buffer);
  bool is_full() const { return waiting_bytes_ >= bundle_bytes_; }

  // Throws std::invalid_argument if an exchange buffer is malformed.
  void flush(const BundleSink& sink);

 private:
  SlabAllocator& allocator_;
  const size_t bundle_bytes_;
  // They wait as they came, so that their slab can be no larger than they need.
  std::vector<std::string> waiting_;
  size_t waiting_bytes_ = 0;
};

}  // namespace streambox
