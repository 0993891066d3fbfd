#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "operators/unfired_panes.h"
#include "state/state_table.h"
#include "state/timer_set.h"
#include "state/user_state.h"

namespace streambox {

// What a StatefulShard keeps for one key and window: the DoFn's state variables and timers, and
// the shard's own notes about them. Not thread-safe; borrows its pool.
struct StateAndTimers {
  explicit StateAndTimers(Pool& pool) : variables(pool), timers(&pool) {}

  // The state table calls these three to spill, snapshot and restore. spill_values() moves long
  // lists of values to disk, and returns how much memory is then still in use.
  size_t spill_values(SpillArea& area) {
    return variables.spill_values(area) + timers.held_bytes();
  }
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);

  void prefetch() const { variables.prefetch(); }

  UserState variables;
  TimerSet timers;
  // The domain of the timer that the running task fires, if that timer could be part of an endless
  // loop of timers.
  std::optional<TimeDomain> looping_domain;
  // How many such timers have set another since this key and window was last checked for an endless
  // loop.
  uint8_t firings_since_review = 0;
  // The generation since which the DoFn may have been buffering input rows here, or kNoTag if it is
  // buffering none. Such rows must not be acknowledged to their source yet.
  UnfiredPanes::Tag unfired_since = UnfiredPanes::kNoTag;
  // Whether the window had already closed when a timer or the expiry last fell due. If so, the
  // variables are dropped with the last timer.
  bool is_closed = false;
  // Whether the running task reports the window's expiry to the DoFn. If so, the state is then
  // erased.
  bool has_expired = false;
  // Whether the running task has listed this state as one to reschedule or erase when it ends.
  bool is_changed = false;
};

// A StateAndTimers in its table, where it also knows its key and its window.
using DoFnState = StateTable<StateAndTimers>::WindowState;

}  // namespace streambox
