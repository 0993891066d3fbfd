#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "operators/sorted_rows.h"
#include "operators/tiered_cells.h"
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

// One shard of a stateful stage: its state and timers, and the visits that the host makes to them.
//
// A visit is to one key and window, and brings either records or one timer. Giving a window one
// timer a task is what lets each timer see all that the one before it did, in any SDK.
// docs/formats.md has the bytes of visits and of mutations.
//
// Not thread-safe. A task calls begin(), then mutate() and query() at will, then end().
class StatefulShard {
 public:
  struct Visits {
    // One row a visit.
    std::vector<Parcel> headers;
    // The visits' records, in the same order.
    std::vector<Parcel> records;
  };

  // What a task needs to know of its job, besides the clocks.
  struct JobState {
    TimerLoops::RealTime now;
    // Whether a TestStream moves processing time.
    bool is_scripted = false;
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
        cells_(allocator, spilling),
        unsorted_(allocator, spilling, rules.windowing, cells_) {}

  // Visits the batch's rows but for any leftovers, or if it has none, some of what is due. There
  // may be no visits.
  Visits begin(const Batch& batch, const JobState& job);
  // Just before end(), for the last rows of the records or, if there are none, the last visits,
  // which the host did not get to. They are visited again later.
  void take_back(const Visits& visits, size_t count);
  void end();

  // Both throw std::invalid_argument for malformed bytes or an unknown visit.
  void mutate(std::string_view mutations);
  std::shared_ptr<const PagedValues> query(uint32_t visit, UserState::Range range,
                                           UserState::Detail detail);

  Outlook outlook() const;
  // The name of a timer whose output timestamp is the outlook's hold, or empty.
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

    size_t shed(SpillArea& area) { return state.shed(area) + timers.held_bytes(); }
    void save(std::string& out, ParkedChunks& parked) const;
    void restore(ByteReader& in, ParkedChunks& parked);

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

  using Cell = CellTable<Contents>::Cell;
  class VisitWriter;

  // One that had most of its cell's state when this task cleared it. If it ends the task smaller,
  // the DoFn has flushed a full batch. A busy key seldom ends a task with no state at all.
  struct ClearedVariable {
    Cell* cell;
    std::string variable;
    size_t bytes;
  };

  Visits visit_rows(std::span<const Batch::Piece> pieces);
  Visits visit_due();
  void hold_for_sorting(std::span<const Batch::Piece> pieces);
  void take_back_timer(Cell& cell, std::string_view visit);
  std::vector<Batch::Piece> release_sorted_rows();
  bool is_due_to_drain(Timestamp time) const;
  bool can_output_later(const Cell& cell) const;
  bool has_collected_values(const Cell& cell) const;
  void erase_state(Cell& cell, UserState::Range range);
  void note_flushes();
  void update_unfired(Cell& cell);
  void set_timer(Cell& cell, std::string_view name, Timer timer);
  void clear_timer(Cell& cell, std::string_view name);
  TimerLoops::Verdict review_loop(Cell& cell);
  static std::string loop_id(const Cell& cell);
  Cell& visited(uint32_t visit) const;
  static void prefetch_ahead(std::span<Cell* const> cells, size_t current);
  void unsettle(Cell& cell);
  void erase(Cell& cell);

  SlabAllocator& allocator_;
  const StateRules rules_;
  SpillArea* const area_;
  TieredCells<Contents> cells_;
  // Rows that wait to be sorted by time.
  SortedRows unsorted_;
  Clocks clocks_{kMinTimestamp, kMinTimestamp};
  JobState job_;
  std::vector<Cell*> visited_;
  // The rows and timers in those visits.
  size_t events_ = 0;
  bool visits_have_rows_ = false;
  // This task's queries whose results may keep pages in memory until it ends.
  size_t lazy_queries_ = 0;
  // The visited cells that may need another outlook or tag, or to be erased.
  std::vector<Cell*> unsettled_;
  uint64_t late_rows_ = 0;
  DroppedTimers dropped_timers_;

  UnfiredPanes unfired_;
  std::vector<ClearedVariable> cleared_;
  // The tagged cells for which this task fires a timer that can output.
  std::vector<Cell*> fired_;

  TimerLoops loops_;
  // The names of the timers that this task has set in cells that have `looping_domain`.
  std::unordered_map<const Cell*, std::set<std::string, std::less<>>> set_by_loops_;
};

}  // namespace streambox
