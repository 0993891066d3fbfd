#pragma once

#include <cstddef>
#include <cstdint>

#include "record/timestamp.h"

// A bundle's slab holds a header, the rows, the span table, unused room, and then the arena, which
// ends where the slab does. See docs/formats.md; Java's BundleLayout is the other half.

namespace streambox {

// Offsets are 32 bits, and Java's buffers are indexed by int.
inline constexpr size_t kMaxBundleBytes = size_t{1} << 30;

struct BundleHeader {
  uint32_t row_count;
  uint32_t span_count;
};

// Offsets count from the start of the slab.
struct SpanRecord {
  uint32_t first_row;
  uint32_t window_kind;
  Timestamp window_start;
  Timestamp window_max_timestamp;
  uint32_t window_offset;
  uint32_t window_length;
  uint32_t pane_offset;
  uint32_t pane_length;
};

static_assert(sizeof(BundleHeader) == 8 && sizeof(SpanRecord) == 40);

}  // namespace streambox
