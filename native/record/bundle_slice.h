#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "record/bundle.h"

namespace streambox {

// A sequence of values that is too long to hand over at once, and so is read in pages. Immutable,
// so any thread may read any page, repeatedly.
class PagedValues {
 public:
  static constexpr size_t kPageBytes = size_t{256} << 10;

  struct Page {
    // `count` values, end to end. Their encodings say where each ends.
    std::string bytes;
    uint32_t count = 0;
    // Where the next page starts, or 0 after the last.
    uint64_t next_cursor = 0;

    // Each value counts as one more byte, so that a page of empty values fills up too.
    bool is_full() const { return bytes.size() + count >= kPageBytes; }
    void add(std::string_view value) {
      bytes += value;
      ++count;
    }
  };

  virtual ~PagedValues() = default;

  // The first page is at cursor 0. A cursor past the end gives an empty page.
  virtual Page read(uint64_t cursor) const = 0;
};

// A group is all the values of one key and window. In a row it is packed as a 32-bit count and then
// the values end to end. A group that exceeds kMaxPackedGroupBytes has only this marker in its row,
// and its values are in BundleSlice::paged.
inline constexpr uint32_t kPagedGroup = UINT32_MAX;
inline constexpr size_t kMaxPackedGroupBytes = size_t{1} << 20;

// Whether a group is small enough to be packed in a row. The count is limited too, because values
// may be empty.
constexpr bool can_be_packed(size_t value_bytes, size_t value_count) {
  return value_bytes <= kMaxPackedGroupBytes && value_count <= kMaxPackedGroupBytes;
}

// What passes along an edge of the plan: consecutive rows of a bundle. The slice keeps the bundle
// alive.
struct BundleSlice {
  explicit BundleSlice(BundleRef whole, std::shared_ptr<const PagedValues> values = nullptr)
      : bundle(std::move(whole)), rows(bundle->rows()), paged(std::move(values)) {}

  // Returns the rows of the slice that are in `span`, which is one of its bundle's spans.
  std::span<const Row> rows_in(const Span& span) const {
    const Row* const begin = std::max(span.rows.data(), rows.data());
    const Row* const end = std::min(span.rows.data() + span.rows.size(), rows.data() + rows.size());
    return {begin, std::max(begin, end)};
  }

  BundleRef bundle;
  std::span<const Row> rows;
  // This is set when the slice's only row is a group whose values are paged.
  std::shared_ptr<const PagedValues> paged;
};

// Calls `on_span` with the slice's part of each span that it overlaps.
template <typename OnSpan>
void for_each_span(const BundleSlice& slice, OnSpan on_span) {
  for (const Span& span : slice.bundle->spans()) {
    const std::span<const Row> rows = slice.rows_in(span);
    if (!rows.empty()) on_span(Span{rows, span.window, span.pane});
  }
}

// Returns the last `count` rows of a sequence of slices, or all the rows if there are fewer.
inline std::vector<BundleSlice> last_rows(std::span<const BundleSlice> slices, size_t count) {
  std::vector<BundleSlice> last;
  for (auto slice = slices.rbegin(); slice != slices.rend() && count > 0; ++slice) {
    last.push_back(*slice);
    last.back().rows = slice->rows.last(std::min(count, slice->rows.size()));
    count -= last.back().rows.size();
  }
  std::ranges::reverse(last);
  return last;
}

using BundleSliceSink = std::function<void(BundleSlice)>;

// Receives the bundles of work that has several outputs. `port` is the index of the output.
using PortSink = std::function<void(uint32_t port, BundleRef)>;

// A unit of native work, which gives its output to the sink. It may run on any thread, in parallel
// with the other units that were created with it.
using Work = std::function<void(const BundleSliceSink&)>;

}  // namespace streambox
