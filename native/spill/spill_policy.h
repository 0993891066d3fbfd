#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "memory/memory_policy.h"

namespace streambox {

// The thresholds and I/O sizes with which a job spills. A job derives them from its MemoryPolicy,
// which explains each fraction of the budget. Tests set them directly, to spill small inputs.
struct SpillPolicy {
  // With more memory than this in use, the coldest data goes to disk.
  size_t pressure_bytes;
  // With more memory than this in use, producers wait for the running spills.
  size_t back_pressure_bytes;
  // How much memory one spill task frees.
  size_t min_batch_bytes;
  size_t max_batch_bytes;
  // How many spill tasks may run at once.
  static constexpr size_t kMaxWriters = 2;
  // The size of a tile, the unit in which a sorted run is written and read.
  size_t tile_bytes;
  // How much one task reads back from disk, as one range of keys, and how many tasks may do so at
  // once.
  size_t range_bytes;
  size_t max_readers;
  // For each keyed node: the most memory for the index of its state on disk, and the size of the
  // largest key's state that may be moved to disk.
  size_t state_index_bytes = SIZE_MAX;
  size_t max_key_bytes = SIZE_MAX;

  // How many spilled runs a window may have before they are merged. With more, a key range would
  // read more in the tiles at its edges than in those within it.
  size_t max_runs() const { return std::max<size_t>(range_bytes / tile_bytes, 2); }

  // `spilling_nodes` is how many nodes of the plan may spill.
  static SpillPolicy for_budget(size_t budget, uint32_t threads, size_t spilling_nodes = 1) {
    constexpr size_t kTilesPerRange = 256;
    constexpr size_t kMinTileBytes = size_t{2} << 10;
    constexpr size_t kMinEfficientTileBytes = size_t{16} << 10;
    constexpr size_t kMaxTileBytes = size_t{256} << 10;
    const MemoryPolicy memory(budget);
    const size_t read_bytes = memory.spill_read_bytes();
    const size_t readers =
        std::clamp<size_t>(read_bytes / kTilesPerRange / kMinEfficientTileBytes, 1, threads);
    const size_t tile = std::clamp(std::bit_floor(read_bytes / readers / kTilesPerRange),
                                   kMinTileBytes, kMaxTileBytes);
    return {.pressure_bytes = memory.pressure_bytes(),
            .back_pressure_bytes = memory.back_pressure_bytes(),
            .min_batch_bytes = memory.min_spill_batch_bytes(spilling_nodes),
            .max_batch_bytes = memory.max_spill_batch_bytes(),
            .tile_bytes = tile,
            .range_bytes = std::clamp(read_bytes / readers, tile, 2 * kTilesPerRange * tile),
            .max_readers = readers,
            .state_index_bytes = memory.state_index_bytes(),
            .max_key_bytes = memory.max_spilled_key_bytes()};
  }
};

}  // namespace streambox
