#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operators/large_groups.h"

namespace streambox {

struct GroupingContext;
class SpilledRun;

using SpilledRuns = std::vector<std::shared_ptr<const SpilledRun>>;

// A sorted run on disk. Each tile is a bundle, with its rows in order of resident key. Immutable.
// Like all here, it borrows the context's area and may throw SpillError.
class SpilledRun {
 public:
  // Merges runs in memory, or runs on disk, into one. An aggregate's are folded on the way.
  SpilledRun(const GroupingContext& context, const SharedRuns& runs);
  SpilledRun(const GroupingContext& context, const SpilledRuns& runs);

  // Just some values of one key.
  SpilledRun(const GroupingContext& context, std::string_view key, const PagedValues::Page& values);

  size_t tile_count() const { return tiles_.size(); }
  BundleRef read_tile(SlabAllocator& allocator, size_t index) const;
  const LargeGroups& large_groups() const { return large_; }

  // The most memory that its rows, or the results of them, can take.
  size_t bytes() const { return bytes_; }

  // Its state handle in the last snapshot. Only whoever freezes the job uses it.
  mutable StateHandleId state_handle = 0;

 private:
  friend class LoadedRange;

  struct RowTile {
    KeyRange keys;
    Tile tile;
  };

  BundleWriter tile_writer(const GroupingContext& context, size_t expected_bytes);
  void append(const GroupingContext& context, SortedEntries sorted, BundleWriter& out);
  std::span<const RowTile> tiles_in(KeyRange range) const;

  std::vector<RowTile> tiles_;
  LargeGroups large_;
  size_t bytes_ = 0;
};

// Cuts all keys into ranges that each fit a reader's share of memory.
std::vector<KeyRange> split_to_fit(const SpilledRuns& runs, const SpillPolicy& policy,
                                   size_t other_bytes = 0);

// What some spilled runs have in one range of keys, read back as runs in memory.
class LoadedRange {
 public:
  LoadedRange(const GroupingContext& context, const SpilledRuns& spilled, KeyRange range);

  std::vector<Kpa> runs;
  LargeGroups large;
};

}  // namespace streambox
