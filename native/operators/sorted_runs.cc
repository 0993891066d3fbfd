#include "operators/sorted_runs.h"

#include <algorithm>

#include "kpa/grouping.h"
#include "kpa/maintenance.h"
#include "record/resident_key.h"

namespace streambox {
namespace {

// A merge handles one piece of the key range at a time. Two buffers of this many entries fit in a
// core's L2 cache with room to spare.
constexpr size_t kPieceEntries = 8 << 10;
// With very many runs, the pieces are larger, so that searching each run for a piece's end does not
// dominate.
constexpr size_t kPieceEntriesPerRun = 64;

constexpr size_t kBundleOverheadBytes = sizeof(BundleHeader) + sizeof(SpanRecord);
constexpr size_t kMaxRunBytes = size_t{8} << 20;

// Returns a writer that appends a KPA to `runs` for each bundle that it fills.
BundleWriter run_writer(SlabAllocator& allocator, size_t expected_bytes, std::vector<Kpa>& runs) {
  return {allocator, std::min(kBundleOverheadBytes + expected_bytes, kMaxRunBytes),
          [&](const BundleRef& bundle) {
            runs.push_back(extract(allocator, bundle, bundle->rows(), Column::kKey));
          },
          Structure::kAggregates};
}

// Returns the start of a sorted run, as far as `last_key`. It scans the entries, which are about to
// be read anyway, where a binary search would wait for cache lines far beyond them.
KpaView entries_up_to(KpaView run, uint64_t last_key) {
  constexpr size_t kStride = 8;
  size_t count = 0;
  while (count + kStride <= run.size() && run[count + kStride - 1].key <= last_key) {
    count += kStride;
  }
  while (count < run.size() && run[count].key <= last_key) ++count;
  return run.first(count);
}

}  // namespace

std::vector<KeyRange> split_by_key_group(size_t count, uint32_t key_groups) {
  count = std::clamp<size_t>(count, 1, key_groups);
  std::vector<KeyRange> ranges(count);
  for (size_t i = 1; i < count; ++i) {
    ranges[i].first = first_key_of_group(static_cast<uint32_t>(i * key_groups / count), key_groups);
    ranges[i - 1].last = ranges[i].first - 1;
  }
  return ranges;
}

void SortedRuns::add(const Kpa& run) {
  runs_.push_back(run.view());
  row_count_ += run.size();
  for (const BundleRef& bundle : run.bundles) has_long_keys_ |= bundle->has_long_keys();
}

void SortedRuns::merge(SlabAllocator& allocator, KeyRange range,
                       const std::function<void(SortedEntries)>& consume) const {
  std::vector<KpaView> remaining;
  size_t entry_count = 0;
  for (const KpaView run : runs_) {
    const KpaView inside = key_range(run, range.first, range.last);
    if (!inside.empty()) remaining.push_back(inside);
    entry_count += inside.size();
  }
  // Resident keys are spread evenly, so equal steps through the range give pieces of equal size.
  const size_t pieces =
      1 + entry_count / std::max(kPieceEntries, remaining.size() * kPieceEntriesPerRun);
  const uint64_t step = (range.last - range.first) / pieces;
  std::vector<KpaView> piece;
  for (size_t i = 1; i <= pieces; ++i) {
    const uint64_t last_key = i == pieces ? range.last : range.first + i * step;
    piece.clear();
    for (KpaView& run : remaining) {
      const KpaView head = entries_up_to(run, last_key);
      if (!head.empty()) piece.push_back(head);
      run = run.subspan(head.size());
    }
    SlabArray<KeyPointer> merged = streambox::merge(allocator, piece);
    consume({{merged.data(), merged.size()}, has_long_keys_});
  }
}

std::vector<Kpa> SortedRuns::compact(SlabAllocator& allocator, KeyRange range,
                                     const AggregateFunction& aggregate) const {
  // The longest run gives an estimate of the output. There are at least as many keys as it has
  // rows, unless it is not yet folded.
  size_t longest = 0;
  for (const KpaView run : runs_) {
    longest = std::max(longest, key_range(run, range.first, range.last).size());
  }
  std::vector<Kpa> compacted;
  BundleWriter writer = run_writer(allocator, 2 * longest * sizeof(Row), compacted);
  merge(allocator, range, [&](SortedEntries sorted) { aggregate.write_partials(sorted, writer); });
  writer.flush();
  return compacted;
}

std::vector<Kpa> to_sorted_runs(SlabAllocator& allocator, const AggregateTable& table) {
  std::vector<Kpa> runs;
  BundleWriter writer = run_writer(allocator, table.partial_bytes(), runs);
  table.write_partials(writer);
  writer.flush();
  for (Kpa& run : runs) sort(allocator, run);
  return runs;
}

}  // namespace streambox
