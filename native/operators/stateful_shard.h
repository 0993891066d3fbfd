#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "operators/sorted_rows.h"
#include "operators/tiered_state_table.h"
#include "operators/timer_loops.h"
#include "operators/unfired_panes.h"
#include "state/timer_set.h"
#include "state/user_state.h"

namespace streambox {

// proto/plan.proto says what these mean.
struct StateRules {
  Windowing windowing;
  bool bounded = false;
  bool reports_expiry = false;
  bool sorts_by_time = false;
  bool expiry_may_be_late = false;
  std::vector<uint32_t> collections;
};

// One shard of a stateful stage: its state and timers, and the work items that the host makes to
// them.
//
// A work item is to one key and window, and brings either records or one timer. Giving a window one
// timer a task is what lets each timer see all that the one before it did, in any SDK.
// docs/formats.md has the bytes of work items and of mutations.
//
// Not thread-safe. A task calls begin(), then mutate() and query() at will, then end().
class StatefulShard {
 public:
  struct WorkItems {
    // One row a work item.
    std::vector<BundleSlice> headers;
    // The work items' records, in the same order.
    std::vector<BundleSlice> records;
  };

  // What a task needs to know of its job, besides the clocks.
  struct JobState {
    TimerLoops::RealTime now;
    // Whether a TestStream moves processing time.
    bool has_test_stream = false;
    // Set once the job is draining: how far the input had come, or kMaxTimestamp if it ends by
    // itself. Whatever is due from that time on is due only because of the drain.
    std::optional<Timestamp> drained_at;
  };

  struct DroppedTimers {
    // They were set by a loop that showed no sign of ending. See TimerLoops.
    uint64_t looping = 0;
    // Their window expired before they were due.
    uint64_t expired = 0;
  };

  StatefulShard(SlabAllocator& allocator, const StateRules& rules,
                const ShardSpilling& spilling = {})
      : allocator_(allocator),
        rules_(rules),
        area_(spilling.area),
        window_states_(allocator, spilling),
        unsorted_(allocator, spilling, rules.windowing, window_states_) {}

  // WorkItems the batch's rows but for any leftovers, or if it has none, some of what is due. There
  // may be no work items.
  WorkItems begin(const Batch& batch, const JobState& job);
  // Just before end(), for the last rows of the records or, if there are none, the last work items,
  // which the host did not get to. They are visited again later.
  void take_back(const WorkItems& work_items, size_t count);
  void end();

  // Both throw std::invalid_argument for malformed bytes or an unknown work item.
  void mutate(std::string_view mutations);
  std::shared_ptr<const PagedValues> query(uint32_t work_item, UserState::Range range,
                                           UserState::Detail detail);

  NextTimers next_timers() const;
  // The name of a timer whose output timestamp is the next timers's hold, or empty.
  std::string_view holding_timer() const;
  uint64_t late_rows() const { return late_rows_; }
  DroppedTimers dropped_timers() const { return dropped_timers_; }
  // Counts the keys and windows in which the DoFn may be buffering rows: those that rows have left
  // with state, and with an expiry to report or a timer that holds the watermark. That lasts until
  // it is no longer so, or such a timer fires and leaves all collections empty, or the DoFn flushes
  // a full batch (see ClearedVariable).
  UnfiredPanes& unfired_panes() { return unfired_; }
  const UnfiredPanes& unfired_panes() const { return unfired_; }
  ShardMemory& memory() { return unsorted_; }

 private:
  struct Contents {
    explicit Contents(Pool& pool) : state(pool), timers(&pool) {}

    size_t spill_values(SpillArea& area) { return state.spill_values(area) + timers.held_bytes(); }
    void save(std::string& out, PinnedChunks& pinned) const;
    void restore(ByteReader& in, PinnedChunks& pinned);

    void prefetch() const { state.prefetch(); }

    UserState state;
    TimerSet timers;
    // The domain of the timer that this task fires, if that could be part of an endless loop.
    std::optional<TimeDomain> looping_domain;
    // Of such timers, counting those that set another.
    uint8_t firings_since_review = 0;
    UnfiredPanes::Tag unfired_since = UnfiredPanes::kNoTag;
    // It fell due when no more rows could come, so its state goes with its last timer.
    bool is_closed = false;
    bool has_expired = false;
    bool is_unsettled = false;
  };

  using WindowState = StateTable<Contents>::WindowState;
  class WorkItemWriter;

  // One that had most of its window state's state when this task cleared it. If it ends the task
  // smaller, the DoFn has flushed a full batch. A busy key seldom ends a task with no state at all.
  struct ClearedVariable {
    WindowState* window_state;
    std::string variable;
    size_t bytes;
  };

  WorkItems work_item_rows(std::span<const Batch::RowRange> row_ranges);
  WorkItems work_item_due();
  void hold_for_sorting(std::span<const Batch::RowRange> row_ranges);
  void take_back_timer(WindowState& window_state, std::string_view work_item);
  std::vector<Batch::RowRange> release_sorted_rows();
  bool is_due_to_drain(Timestamp time) const;
  bool can_output_later(const WindowState& window_state) const;
  bool has_collected_values(const WindowState& window_state) const;
  void erase_state(WindowState& window_state, UserState::Range range);
  void note_flushes();
  void update_unfired(WindowState& window_state);
  void set_timer(WindowState& window_state, std::string_view name, Timer timer);
  void clear_timer(WindowState& window_state, std::string_view name);
  TimerLoops::Verdict review_loop(WindowState& window_state);
  static std::string loop_id(const WindowState& window_state);
  WindowState& visited(uint32_t work_item) const;
  static void prefetch_ahead(std::span<WindowState* const> window_states, size_t current);
  void unsettle(WindowState& window_state);
  void erase(WindowState& window_state);

  SlabAllocator& allocator_;
  const StateRules rules_;
  SpillArea* const area_;
  TieredStateTable<Contents> window_states_;
  // Rows that wait to be sorted by time.
  SortedRows unsorted_;
  Clocks clocks_{kMinTimestamp, kMinTimestamp};
  JobState job_;
  std::vector<WindowState*> visited_;
  // The rows and timers in those work items.
  size_t events_ = 0;
  bool work_items_have_rows_ = false;
  // This task's queries whose results may keep pages in memory until it ends.
  size_t lazy_queries_ = 0;
  // The visited window states that may need another next timers or tag, or to be erased.
  std::vector<WindowState*> unsettled_;
  uint64_t late_rows_ = 0;
  DroppedTimers dropped_timers_;

  UnfiredPanes unfired_;
  std::vector<ClearedVariable> cleared_;
  // The tagged window states for which this task fires a timer that can output.
  std::vector<WindowState*> fired_;

  TimerLoops loops_;
  // The names of the timers that this task has set in window states that have `looping_domain`.
  std::unordered_map<const WindowState*, std::set<std::string, std::less<>>> set_by_loops_;
};

}  // namespace streambox
