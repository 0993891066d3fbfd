#pragma once

#include <utility>
#include <vector>

#include "operators/keyed_rows.h"
#include "snapshot/snapshot.h"
#include "spill/spill_area.h"
#include "state/chunk.h"

namespace streambox {

// How one shard of a keyed operator may use the disk. If `area` is null, the shard keeps everything
// in memory.
struct ShardSpilling {
  SpillArea* area = nullptr;
  // How many shards and threads the whole node has. They share the spill policy's limits.
  uint32_t shards = 1;
  uint32_t threads = 1;
};

// The interface through which a keyed node spills, snapshots and restores one shard's state. Call
// it only between the shard's tasks.
class ShardMemory {
 public:
  virtual ~ShardMemory() = default;

  // About how much memory spill() would free, or 0 if that is too little to be worth a task that
  // spills it.
  virtual size_t spillable_bytes() const = 0;
  virtual void spill() = 0;
  virtual bool has_spilled() const = 0;

  virtual void snapshot_state(Snapshot& snapshot) = 0;
  // Replaces all the state of one key. `resident` is its resident key, `window_states` is its
  // serialised windows, and `chunks` has the chunks that those refer to. Throws
  // std::invalid_argument for malformed window states.
  virtual void restore_state(uint64_t resident, std::string_view key,
                             std::string_view window_states, PinnedChunks& chunks) = 0;

  // Returns the rows at the end of the last batch that its task did not process. They must come
  // first in the shard's next batch.
  virtual std::vector<Batch::RowRange> take_unprocessed_rows() = 0;
};

}  // namespace streambox
