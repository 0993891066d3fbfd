#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "memory/slab_allocator.h"
#include "record/row.h"
#include "record/window.h"

namespace streambox {

// Consecutive rows that share a window and a pane. Most bundles have one span.
struct Span {
  std::span<const Row> rows;
  Window window;
  // Beam's encoding of the pane and of any further element metadata.
  std::string_view pane;
};

class Bundle;
using BundleRef = std::shared_ptr<const Bundle>;

// An immutable batch of rows in one slab, which returns to its allocator with the last reference.
// The bundle may be read by any thread. Rows, fields and spans are valid while a reference is held.
class Bundle {
 public:
  // Takes over a slab written in the bundle layout. Checks every count, offset and length in it,
  // and throws std::invalid_argument if one is wrong.
  explicit Bundle(Slab slab);

  std::span<const Row> rows() const { return rows_; }
  const std::vector<Span>& spans() const { return spans_; }
  std::span<const std::byte> bytes() const { return {slab_.data(), slab_.size()}; }

  // The NUMA node that the bundle's slab is on.
  size_t memory_node() const { return slab_.node(); }

  // The earliest and the latest of the rows' timestamps.
  Timestamp min_timestamp() const { return min_timestamp_; }
  Timestamp max_timestamp() const { return max_timestamp_; }
  // Whether any key is too long to be inline in its row.
  bool has_long_keys() const { return has_long_keys_; }

 private:
  // These two check the rows and find the range of their timestamps. The first is a fast path, and
  // returns false if it cannot vouch for the rows.
  template <bool kHasLongValues>
  bool scan_uniform_rows();
  void scan_rows();
  void read_spans(size_t span_count);

  Slab slab_;
  std::span<const Row> rows_;
  std::vector<Span> spans_;
  Timestamp min_timestamp_ = kMaxTimestamp;
  Timestamp max_timestamp_ = kMinTimestamp;
  bool has_long_keys_ = false;
};

}  // namespace streambox
