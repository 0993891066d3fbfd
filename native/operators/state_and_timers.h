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

  // These three are what TieredStateTable requires of its contents.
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
  // How many such timers have set another since TimerLoops last reviewed this key and window.
  uint8_t firings_since_review = 0;
  // The generation since which the DoFn may have been buffering rows here. See BufferedRowsTracker.
  UnfiredPanes::Tag unfired_since = UnfiredPanes::kNoTag;
  // It fell due after its window had closed, so its variables are dropped with its last timer.
  bool is_closed = false;
  // The running task reports the window's expiry to the DoFn, and the state is then erased.
  bool has_expired = false;
  // Whether it is in the list of WorkingSet::changed().
  bool is_changed = false;
};

// A StateAndTimers in its table, where it also knows its key and its window.
using DoFnState = StateTable<StateAndTimers>::WindowState;

}  // namespace streambox
