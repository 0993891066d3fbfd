#pragma once

#include "record/resident_key.h"

namespace streambox {

// Returns a key's Flink key group. Savepoints are stored by these groups, so this function must
// never change. `resident` is the resident key, which is hashed once more, so that any range of
// groups spreads over all resident keys. An engine's sorts, shards and key ranges rely on that
// spread.
constexpr uint32_t flink_key_group(uint64_t resident, uint32_t group_count) {
  return key_group(scramble(resident), group_count);
}

// Returns the subtask that owns a key group, as Flink divides the groups among an operator's
// subtasks.
constexpr uint32_t subtask_of_key_group(uint32_t group, uint32_t group_count, uint32_t subtasks) {
  return group * subtasks / group_count;
}

}  // namespace streambox
