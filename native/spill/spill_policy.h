#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace streambox {

// How a job's budget is divided while it spills: half for held data, and the rest for merging the
// batches that are being written and for the ranges that are being read back.
struct SpillPolicy {
  // With more than this in use, the coldest data goes to disk.
  size_t pressure_bytes;
  // And with more than this, producers wait for that.
  size_t alarm_bytes;
  // How much memory one task frees.
  size_t min_batch_bytes;
  size_t max_batch_bytes;
  static constexpr size_t kMaxWriters = 2;
  size_t tile_bytes;
  // How much one task reads back, and how many may do so at once.
  size_t range_bytes;
  size_t max_readers;
  // For each keyed node: what the index of its state on disk may take, and the most that one key
  // may take and still be moved there.
  size_t state_index_bytes = SIZE_MAX;
  size_t max_key_bytes = SIZE_MAX;

  // With more runs, a range would read more in the tiles at its edges than within it.
  size_t max_runs() const { return std::max<size_t>(range_bytes / tile_bytes, 2); }

  // `holders` is how many nodes may spill. Under pressure, some of them has a least batch.
  static SpillPolicy for_budget(size_t budget, uint32_t threads, size_t holders = 1) {
    constexpr size_t kTilesPerRange = 256;
    constexpr size_t kSmallestTileBytes = size_t{2} << 10;
    constexpr size_t kSmallestGoodTileBytes = size_t{16} << 10;
    constexpr size_t kLargestTileBytes = size_t{256} << 10;
    const size_t share = budget / 8;
    const size_t readers =
        std::clamp<size_t>(share / kTilesPerRange / kSmallestGoodTileBytes, 1, threads);
    const size_t tile = std::clamp(std::bit_floor(share / readers / kTilesPerRange),
                                   kSmallestTileBytes, kLargestTileBytes);
    return {.pressure_bytes = budget / 2,
            .alarm_bytes = budget / 8 * 5,
            .min_batch_bytes = std::min(share / 4, 2 * share / std::max<size_t>(holders, 1)),
            .max_batch_bytes = share,
            .tile_bytes = tile,
            .range_bytes = std::clamp(share / readers, tile, 2 * kTilesPerRange * tile),
            .max_readers = readers,
            .state_index_bytes = share / 2,
            .max_key_bytes = 2 * share};
  }
};

}  // namespace streambox
