#pragma once

#include <map>
#include <memory>
#include <vector>

#include "operators/keyed_rows.h"
#include "state/cell_table.h"
#include "state/timer_set.h"
#include "state/user_state.h"

namespace streambox {

// proto/plan.proto says what these mean.
struct StateRules {
  Windowing windowing;
  bool bounded = false;
  bool reports_expiry = false;
  bool sorts_by_time = false;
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

  // By one key and window. A timer that kept setting itself would keep the job from ending.
  static constexpr uint8_t kMostTimersSetAfterInput = 100;

  StatefulShard(SlabAllocator& allocator, const StateRules& rules)
      : allocator_(allocator), rules_(rules), cells_(allocator) {}

  // Visits the batch's rows, or if it has none, what is due. There may be no visits.
  Visits begin(const Batch& batch);
  void end();

  // Both throw std::invalid_argument for malformed bytes or an unknown visit.
  void mutate(std::string_view mutations);
  std::shared_ptr<const PagedValues> query(uint32_t visit, UserState::Range range,
                                           UserState::Detail detail) const;

  Outlook outlook() const;
  uint64_t late_rows() const { return late_rows_; }

 private:
  struct Contents {
    explicit Contents(Pool& pool) : state(pool), timers(&pool) {}

    UserState state;
    TimerSet timers;
    // The input has ended, and the processing-time timers that were left are firing.
    bool is_flushing = false;
    uint8_t timers_set_while_flushing = 0;
    bool has_expired = false;
    bool is_unsettled = false;
  };

  using Cell = CellTable<Contents>::Cell;
  class VisitWriter;

  void visit_rows(std::span<const Batch::Piece> pieces, VisitWriter& out);
  void visit_due(VisitWriter& out);
  void hold_for_sorting(const Batch& batch);
  Timestamp release_time(const KeyedRow& row) const;
  bool visit_sorted_rows(VisitWriter& out);
  void set_timer(Cell& cell, std::string_view name, Timer timer);
  Cell& visited(uint32_t visit) const;
  static void prefetch_ahead(std::span<Cell* const> cells, size_t current);
  void unsettle(Cell& cell);
  void erase(Cell& cell);

  SlabAllocator& allocator_;
  const StateRules rules_;
  CellTable<Contents> cells_;
  Clocks clocks_{kMinTimestamp, kMinTimestamp};
  std::vector<Cell*> visited_;
  // The visited cells that may need another outlook, or to be erased.
  std::vector<Cell*> unsettled_;
  uint64_t late_rows_ = 0;

  // Rows that wait to be sorted by time, each as a piece of its own.
  Pool unsorted_memory_{allocator_};
  std::pmr::multimap<Timestamp, Batch::Piece> unsorted_{&unsorted_memory_};
};

}  // namespace streambox
