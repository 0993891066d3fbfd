#pragma once

#include <utility>
#include <vector>

#include "operators/keyed_rows.h"
#include "snapshot/snapshot.h"
#include "spill/spill_area.h"
#include "state/chunk.h"

namespace streambox {

// How one shard of a keyed operator may use the disk. Without an area it keeps all in memory.
struct ShardSpilling {
  SpillArea* area = nullptr;
  // Of the whole node.
  uint32_t shards = 1;
  uint32_t threads = 1;
};

// A shard's state, as whoever schedules the shard sees it. For use between the shard's tasks.
class ShardMemory {
 public:
  virtual ~ShardMemory() = default;

  // About how much spill() would free, or 0 if that is too little to be worth a task.
  virtual size_t spillable_bytes() const = 0;
  virtual void spill() = 0;
  virtual bool has_spilled() const = 0;

  virtual void snapshot_state(Snapshot& snapshot) = 0;
  // Replaces all that it has of the key. Throws std::invalid_argument for malformed window states.
  virtual void restore_state(uint64_t resident, std::string_view key,
                             std::string_view window_states, PinnedChunks& chunks) = 0;

  // The rows at the end of the last batch that there was no room for. They must come next.
  virtual std::vector<Batch::RowRange> take_leftovers() = 0;
};

}  // namespace streambox
