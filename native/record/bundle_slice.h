#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "record/bundle.h"

namespace streambox {

// Values too many to hand over at once. Immutable, so any thread may read any page, repeatedly.
class PagedValues {
 public:
  static constexpr size_t kPageBytes = size_t{256} << 10;

  struct Page {
    // `count` values, end to end. Their encodings say where each ends.
    std::string bytes;
    uint32_t count = 0;
    // Where the next page starts, or 0 after the last.
    uint64_t next_cursor = 0;

    // Counting a byte a value bounds a page of empty values too.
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

// A group's value is a 32-bit count and then the values end to end, or just this for a group whose
// values are in its bundle slice's pages.
inline constexpr uint32_t kPagedGroup = UINT32_MAX;
inline constexpr size_t kLargestPackedGroupBytes = size_t{1} << 20;

// Empty values count as a byte each, as they do in a page.
constexpr bool can_be_packed(size_t value_bytes, size_t value_count) {
  return value_bytes <= kLargestPackedGroupBytes && value_count <= kLargestPackedGroupBytes;
}

// What passes along an edge of the plan: some rows of a bundle, kept alive by the bundle slice.
struct BundleSlice {
  explicit BundleSlice(BundleRef whole, std::shared_ptr<const PagedValues> values = nullptr)
      : bundle(std::move(whole)), rows(bundle->rows()), paged(std::move(values)) {}

  // Those of its rows that are in one of the bundle's spans.
  std::span<const Row> rows_in(const Span& span) const {
    const Row* const begin = std::max(span.rows.data(), rows.data());
    const Row* const end = std::min(span.rows.data() + span.rows.size(), rows.data() + rows.size());
    return {begin, std::max(begin, end)};
  }

  BundleRef bundle;
  std::span<const Row> rows;
  // Set when the one row is a group whose values are paged.
  std::shared_ptr<const PagedValues> paged;
};

// Calls `on_span` with the bundle slice's part of each span.
template <typename OnSpan>
void for_each_span(const BundleSlice& bundle_slice, OnSpan on_span) {
  for (const Span& span : bundle_slice.bundle->spans()) {
    const std::span<const Row> rows = bundle_slice.rows_in(span);
    if (!rows.empty()) on_span(Span{rows, span.window, span.pane});
  }
}

// The last `count` rows of some bundle slices, or as many as there are.
inline std::vector<BundleSlice> last_rows(std::span<const BundleSlice> bundle_slices,
                                          size_t count) {
  std::vector<BundleSlice> last;
  for (auto bundle_slice = bundle_slices.rbegin();
       bundle_slice != bundle_slices.rend() && count > 0; ++bundle_slice) {
    last.push_back(*bundle_slice);
    last.back().rows = bundle_slice->rows.last(std::min(count, bundle_slice->rows.size()));
    count -= last.back().rows.size();
  }
  std::ranges::reverse(last);
  return last;
}

using BundleSliceSink = std::function<void(BundleSlice)>;

// For work with several outputs.
using PortSink = std::function<void(uint32_t port, BundleRef)>;

// A piece of native work. It may run on any thread, beside others of its phase.
using Work = std::function<void(const BundleSliceSink&)>;

}  // namespace streambox
