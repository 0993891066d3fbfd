#include "operators/keyed_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "kpa/maintenance.h"
#include "kpa/ties.h"

namespace streambox {
namespace {

// This is enough shards that threads seldom wait for the same one, and few enough that each shard's
// batches stay long.
constexpr uint32_t kShardsPerThread = 2;

// Calls `on_window` with the maximum timestamp of each window that a span's row is in.
class WindowEnds {
 public:
  explicit WindowEnds(const Windowing& windowing) : windowing_(windowing) {}

  template <typename OnWindow>
  void for_each(const Span& span, Timestamp timestamp, OnWindow on_window) {
    if (span.window.kind != Window::Kind::kByTimestamp) {
      on_window(span.window.max_timestamp);
    } else if (windowing_.session_gap > 0) {
      on_window(timestamp + windowing_.session_gap - 1);
    } else {
      if (timestamp < slice_start_ || timestamp >= slice_end_) find_slice(timestamp);
      for (Timestamp end = first_end_; end <= last_end_; end += period_) on_window(end);
    }
  }

 private:
  // Consecutive rows are usually in the same window slice, which saves a division for each row.
  void find_slice(Timestamp timestamp) {
    if (!windowing_.assigner) {
      throw std::invalid_argument("rows are windowed by timestamp, but the plan gives no windows");
    }
    const WindowAssigner& assigner = *windowing_.assigner;
    period_ = assigner.period();
    first_end_ = assigner.first_start(timestamp) + assigner.size() - 1;
    last_end_ = assigner.last_start(timestamp) + assigner.size() - 1;
    slice_start_ = assigner.slice_start(timestamp);
    slice_end_ = std::min(first_end_ + 1, assigner.last_start(timestamp) + period_);
  }

  const Windowing& windowing_;
  Timestamp slice_start_ = 0;
  Timestamp slice_end_ = 0;
  Timestamp first_end_ = 0;
  Timestamp last_end_ = 0;
  Timestamp period_ = 1;
};

// A hash table that numbers distinct keys in order of first appearance. Grouping by a sort instead
// would have to put each key's rows back in their order of arrival.
class KeyNumbers {
 public:
  KeyNumbers(SlabAllocator& allocator, size_t max_keys)
      : slots_(allocator, std::bit_ceil(2 * max_keys), Structure::kHashTables),
        first_rows_(allocator, max_keys, Structure::kHashTables) {
    std::ranges::fill(slots_, kEmpty);
  }

  // Numbering a key takes two dependent loads, so the second is prefetched a few rows after the
  // first.
  void prefetch_ahead(std::span<const KeyedRow> rows, size_t current) const {
    constexpr size_t kLead = 8;
    if (current + 2 * kLead >= rows.size()) return;
    prefetch_line(&slots_[home_slot(rows[current + 2 * kLead].key)]);
    prefetch_line(&first_rows_[std::min(slots_[home_slot(rows[current + kLead].key)], count_)]);
  }

  // Returns the number of the entry's key. It reads the row only if the key `may_be_long`.
  uint32_t number_of(const KeyedRow& entry, bool may_be_long) {
    const bool is_inline = !may_be_long || entry.row->has_inline_key();
    for (size_t slot = home_slot(entry.key);; slot = home_slot(slot + 1)) {
      if (slots_[slot] == kEmpty) {
        first_rows_[count_] = {entry.key, is_inline ? nullptr : entry.row};
        return slots_[slot] = count_++;
      }
      const KeyPointer& first = first_rows_[slots_[slot]];
      if (first.key == entry.key &&
          (first.row == nullptr ? is_inline : kpa_internal::same_key(*first.row, *entry.row))) {
        return slots_[slot];
      }
    }
  }

  // Returns the numbers, roughly sorted by the low 32 bits of their resident keys; the high bits
  // chose the shard. That order differs from any hash table's order of slots, since otherwise
  // consecutive keys would cluster in the next node's table. Call this last, as it overwrites the
  // slots.
  std::span<const uint32_t> take_in_order() {
    const size_t buckets = count_ / kKeysPerBucket + 1;
    const auto bucket_of = [&](uint32_t number) {
      return (first_rows_[number].key & UINT32_MAX) * buckets >> 32;
    };
    std::vector<uint32_t> starts(buckets);
    for (uint32_t number = 0; number < count_; ++number) ++starts[bucket_of(number)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
    for (uint32_t number = 0; number < count_; ++number) {
      slots_[starts[bucket_of(number)]++] = number;
    }
    return {slots_.data(), count_};
  }

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;
  static constexpr size_t kKeysPerBucket = 4;

  size_t home_slot(uint64_t key) const { return key & (slots_.size() - 1); }

  SlabArray<uint32_t> slots_;
  // For each key's number, the first row that had the key. The row is null for an inline key, which
  // its resident key identifies.
  SlabArray<KeyPointer> first_rows_;
  uint32_t count_ = 0;
};

}  // namespace

Window KeyedRow::window(const Windowing& windowing) const {
  if (span->window.kind != Window::Kind::kByTimestamp) return span->window;
  return Window::interval(window_start(windowing), window_max_timestamp + 1);
}

Sharding Sharding::for_threads(uint32_t threads, uint32_t key_groups) {
  return {key_groups, threads == 1 ? 1 : std::min(kShardsPerThread * threads, key_groups)};
}

uint32_t Sharding::shard_of(uint64_t resident_key) const {
  const uint32_t scaled = key_group(resident_key, key_groups) * shards;
  // This is called for every row, and the usual count of key groups needs no division.
  return std::has_single_bit(key_groups) ? scaled >> std::countr_zero(key_groups)
                                         : scaled / key_groups;
}

RoutedBundle::RoutedBundle(SlabAllocator& allocator, const BundleSlice& slice,
                           const Windowing& windowing, Sharding sharding)
    : bundle_(slice.bundle), starts_(sharding.shards + 2) {
  const Kpa kpa = extract(allocator, bundle_, slice.rows, Column::kKey);
  SlabArray<uint32_t> shards(allocator, kpa.size());
  for (size_t i = 0; i < kpa.size(); ++i) shards[i] = sharding.shard_of(kpa.entries[i].key);
  const auto for_each_entry = [&](auto on_entry) {
    WindowEnds ends(windowing);
    size_t i = 0;
    for (const Span& span : bundle_->spans()) {
      for (const Row& row : slice.rows_in(span)) {
        ends.for_each(span, row.timestamp(), [&](Timestamp end) {
          on_entry(shards[i], KeyedRow{kpa.entries[i].key, &row, &span, end});
        });
        ++i;
      }
    }
  };
  // A shard's rows are counted in starts_[shard + 2]. After the sum, starts_[shard + 1] is where
  // they go, and writing them advances it to the next shard's start.
  for_each_entry([&](uint32_t shard, const KeyedRow&) { ++starts_[shard + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_ = SlabArray<KeyedRow>(allocator, starts_.back());
  for_each_entry(
      [&](uint32_t shard, const KeyedRow& entry) { rows_[starts_[shard + 1]++] = entry; });
}

Batch::RowRange all_rows_of(SlabAllocator& allocator, const BundleSlice& slice, Timestamp epoch) {
  const auto routed =
      std::make_shared<const RoutedBundle>(allocator, slice, Windowing{}, Sharding{1, 1});
  return {routed, routed->rows_of(0), epoch};
}

std::vector<BundleRef> split_by_shard(SlabAllocator& allocator, const Bundle& bundle,
                                      Sharding sharding) {
  std::vector<std::vector<std::pair<const Span*, const Row*>>> rows(sharding.shards);
  for (const Span& span : bundle.spans()) {
    for (const Row& row : span.rows) {
      rows[sharding.shard_of(resident_key(row))].emplace_back(&span, &row);
    }
  }
  std::vector<BundleRef> parts(sharding.shards);
  for (uint32_t shard = 0; shard < sharding.shards; ++shard) {
    size_t bytes = sizeof(BundleHeader);
    const Span* last = nullptr;
    for (const auto& [span, row] : rows[shard]) {
      // BundleWriter needs room for one more span than it writes.
      if (span != std::exchange(last, span)) {
        bytes += 2 * BundleWriter::span_bytes(span->window, span->pane);
      }
      bytes += BundleWriter::row_bytes(row->key().size(), row->value().size());
    }
    BundleWriter writer(allocator, bytes, [&](BundleRef part) { parts[shard] = std::move(part); });
    for (const auto& [span, row] : rows[shard]) {
      writer.continue_span(span->window, span->pane);
      writer.append_copy(*row);
    }
    writer.flush();
  }
  return parts;
}

// Groups the rows into one run for each key, by a counting sort, which keeps each key's rows in
// their order of arrival. Late rows are dropped.
KeyRuns::KeyRuns(SlabAllocator& allocator, std::span<const Batch::RowRange> row_ranges,
                 const Windowing& windowing) {
  size_t total = 0;
  for (const Batch::RowRange& range : row_ranges) total += range.rows.size();
  if (total == 0) return;

  constexpr uint32_t kLate = UINT32_MAX;
  KeyNumbers numbers(allocator, total);
  SlabArray<uint32_t> run_of(allocator, total);
  // For each key's number, this holds first how many rows the key has, and then where its next row
  // goes.
  std::vector<uint32_t> offsets;
  size_t i = 0;
  for (const Batch::RowRange& range : row_ranges) {
    const bool may_be_long = range.owner->bundle()->has_long_keys();
    for (const KeyedRow& entry : range.rows) {
      numbers.prefetch_ahead(range.rows, &entry - range.rows.data());
      const bool late = windowing.is_closed(entry.window_max_timestamp, range.epoch);
      const uint32_t run = run_of[i++] = late ? kLate : numbers.number_of(entry, may_be_long);
      if (late) {
        ++late_rows_;
      } else if (run == offsets.size()) {
        offsets.push_back(1);
      } else {
        ++offsets[run];
      }
    }
  }

  ends_.reserve(offsets.size());
  uint32_t end = 0;
  for (const uint32_t run : numbers.take_in_order()) {
    end += std::exchange(offsets[run], end);
    ends_.push_back(end);
  }
  rows_ = SlabArray<KeyedRow>(allocator, total - late_rows_);
  i = 0;
  for (const Batch::RowRange& range : row_ranges) {
    for (const KeyedRow& entry : range.rows) {
      if (const uint32_t run = run_of[i++]; run != kLate) rows_[offsets[run]++] = entry;
    }
  }
}

}  // namespace streambox
