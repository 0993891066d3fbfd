#include "record/bundle.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "record/bundle_layout.h"

namespace streambox {
namespace {

[[noreturn]] void refuse(const char* fault) {
  throw std::invalid_argument(std::string("malformed bundle: ") + fault);
}

void require(bool condition, const char* fault) {
  if (!condition) refuse(fault);
}

// Checks a field that is stored outside its row, in the arena at the end of the slab. Its word has
// its length in the high half, and its distance from the row in the low half. `bytes_from_row` is
// the distance from the row to the slab's end. A short field must not be in the arena, or one key
// could have two different resident keys.
bool is_valid_long_field(uint64_t word, uint32_t size_code, size_t bytes_from_row) {
  const uint64_t length = word >> 32;
  return size_code == Row::kInArena && length > Row::kInlineBytes &&
         static_cast<uint32_t>(word) + length <= bytes_from_row;
}

// Returns a one-byte pane as a view of a static table, and any other pane unchanged. Nearly every
// pane is one byte. Left at the ends of their slabs, those bytes would all compete for one set of
// the processor's cache.
std::string_view interned(std::string_view pane) {
  static constexpr auto kBytes = [] {
    std::array<char, 256> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i);
    return bytes;
  }();
  return pane.size() == 1 ? std::string_view(&kBytes[static_cast<uint8_t>(pane[0])], 1) : pane;
}

}  // namespace

Bundle::Bundle(Slab slab) : slab_(std::move(slab)) {
  require(slab_.size() >= sizeof(BundleHeader), "no header");
  const auto& header = *reinterpret_cast<const BundleHeader*>(slab_.data());
  require(sizeof header + header.row_count * sizeof(Row) + header.span_count * sizeof(SpanRecord) <=
              slab_.size(),
          "more rows and spans than the slab holds");
  rows_ = {reinterpret_cast<const Row*>(slab_.data() + sizeof header), header.row_count};
  const bool has_long_value = !rows_.empty() && !rows_[0].has_inline_value();
  if (!(has_long_value ? scan_uniform_rows<true>() : scan_uniform_rows<false>())) scan_rows();
  require(min_timestamp_ >= kMinTimestamp && max_timestamp_ <= kMaxTimestamp,
          "a timestamp is out of range");
  read_spans(header.span_count);
}

// This is the fast path for rows that all have the first row's size codes, and inline keys. Returns
// false if any row is of another form, or is malformed.
template <bool kHasLongValues>
bool Bundle::scan_uniform_rows() {
  if (rows_.empty()) return false;
  const Row& first = rows_[0];
  if (first.key_size_code() > Row::kInlineBytes) return false;
  if (!kHasLongValues && first.value_size_code() > Row::kInlineBytes) return false;
  // A row's `head` has the sizes of its key and value in its low byte, and its timestamp above
  // that. So heads sort as their timestamps do.
  int64_t min_head = INT64_MAX;
  int64_t max_head = INT64_MIN;
  uint64_t key_bits = 0;
  // This becomes negative if a long value is too short, or ends beyond the slab.
  int64_t margins = 0;
  auto bytes_from_row = static_cast<int64_t>(slab_.size() - sizeof(BundleHeader));
  for (const Row& row : rows_) {
    if (((row.head ^ first.head) & 0xff) != 0) return false;
    min_head = std::min(min_head, row.head);
    max_head = std::max(max_head, row.head);
    key_bits |= row.key_word;
    if constexpr (kHasLongValues) {
      const auto length = static_cast<int64_t>(row.value_word >> 32);
      margins |= length - (Row::kInlineBytes + 1);
      margins |= bytes_from_row - static_cast<uint32_t>(row.value_word) - length;
      bytes_from_row -= sizeof(Row);
    }
  }
  min_timestamp_ = Row{min_head}.timestamp();
  max_timestamp_ = Row{max_head}.timestamp();
  const bool has_padded_keys =
      first.key_size_code() == Row::kInlineBytes || key_bits >> (8 * first.key_size_code()) == 0;
  return has_padded_keys && margins >= 0;
}

// The size code of a field is its length if that fits in a word, and otherwise Row::kInArena.
void Bundle::scan_rows() {
  size_t bytes_from_row = slab_.size() - sizeof(BundleHeader);
  Timestamp min = kMaxTimestamp;
  Timestamp max = kMinTimestamp;
  uint64_t key_padding = 0;
  for (const Row& row : rows_) {
    min = std::min(min, row.timestamp());
    max = std::max(max, row.timestamp());
    if (row.key_size_code() < Row::kInlineBytes) {
      key_padding |= row.key_word >> (8 * row.key_size_code());
    } else if (row.key_size_code() > Row::kInlineBytes) {
      require(is_valid_long_field(row.key_word, row.key_size_code(), bytes_from_row),
              "a key's size or offset is out of range");
      has_long_keys_ = true;
    }
    if (row.value_size_code() > Row::kInlineBytes) {
      require(is_valid_long_field(row.value_word, row.value_size_code(), bytes_from_row),
              "a value's size or offset is out of range");
    }
    bytes_from_row -= sizeof(Row);
  }
  require(key_padding == 0, "a short key is not padded with zeros");

  min_timestamp_ = min;
  max_timestamp_ = max;
}

void Bundle::read_spans(size_t span_count) {
  const std::span span_table(reinterpret_cast<const SpanRecord*>(rows_.data() + rows_.size()),
                             span_count);
  require(span_table.empty() ? rows_.empty() : span_table[0].first_row == 0,
          "rows outside any span");
  const auto arena_bytes = [&](size_t offset, size_t length) {
    require(offset + length <= slab_.size(), "a span's bytes are out of range");
    return std::string_view(reinterpret_cast<const char*>(slab_.data()) + offset, length);
  };
  spans_.reserve(span_count);
  for (size_t i = 0; i < span_count; ++i) {
    const SpanRecord& record = span_table[i];
    const size_t end = i + 1 < span_count ? span_table[i + 1].first_row : rows_.size();
    require(record.first_row < end && end <= rows_.size(), "a span is empty or out of order");
    require(record.window_kind <= static_cast<uint32_t>(Window::Kind::kByTimestamp),
            "unknown kind of window");
    spans_.push_back({rows_.subspan(record.first_row, end - record.first_row),
                      Window{record.window_max_timestamp, record.window_start,
                             static_cast<Window::Kind>(record.window_kind),
                             std::string(arena_bytes(record.window_offset, record.window_length))},
                      interned(arena_bytes(record.pane_offset, record.pane_length))});
  }
}

}  // namespace streambox
