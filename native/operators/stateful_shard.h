#pragma once

#include <map>
#include <memory>
#include <vector>

#include "operators/tiered_cells.h"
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

  StatefulShard(SlabAllocator& allocator, const StateRules& rules,
                const ShardSpilling& spilling = {})
      : allocator_(allocator), rules_(rules), cells_(allocator, spilling) {}

  // Visits the batch's rows but for any leftovers, or if it has none, some of what is due. There
  // may be no visits.
  Visits begin(const Batch& batch);
  void end();

  // Both throw std::invalid_argument for malformed bytes or an unknown visit.
  void mutate(std::string_view mutations);
  std::shared_ptr<const PagedValues> query(uint32_t visit, UserState::Range range,
                                           UserState::Detail detail) const;

  Outlook outlook() const;
  // The name of a timer whose output timestamp is the outlook's hold, or empty.
  std::string_view holding_timer() const;
  uint64_t late_rows() const { return late_rows_; }
  ShardMemory& memory() { return cells_; }

  // The rows that wait to be sorted by time.
  std::vector<Batch::Piece> unsorted() const {
    std::vector<Batch::Piece> pieces;
    for (const auto& [time, piece] : unsorted_) pieces.push_back(piece);
    return pieces;
  }

 private:
  struct Contents {
    explicit Contents(Pool& pool) : state(pool), timers(&pool) {}

    size_t shed(SpillArea& area) { return state.shed(area) + timers.held_bytes(); }
    void save(std::string& out, ParkedChunks& parked) const;
    void restore(ByteReader& in, ParkedChunks& parked);

    void prefetch() const { state.prefetch(); }

    UserState state;
    TimerSet timers;
    // The input has ended, and the processing-time timers that were left are firing.
    bool is_flushing = false;
    uint8_t timers_set_while_flushing = 0;
    // It fell due when no more rows could come, so its state goes with its last timer.
    bool is_closed = false;
    bool has_expired = false;
    bool is_unsettled = false;
  };

  using Cell = CellTable<Contents>::Cell;
  class VisitWriter;

  Visits visit_rows(std::span<const Batch::Piece> pieces);
  Visits visit_due();
  void hold_for_sorting(const Batch& batch);
  Timestamp release_time(const KeyedRow& row) const;
  std::vector<Batch::Piece> release_sorted_rows();
  void set_timer(Cell& cell, std::string_view name, Timer timer);
  Cell& visited(uint32_t visit) const;
  static void prefetch_ahead(std::span<Cell* const> cells, size_t current);
  void unsettle(Cell& cell);
  void erase(Cell& cell);

  SlabAllocator& allocator_;
  const StateRules rules_;
  TieredCells<Contents> cells_;
  Clocks clocks_{kMinTimestamp, kMinTimestamp};
  std::vector<Cell*> visited_;
  // The rows and timers in those visits.
  size_t events_ = 0;
  // The visited cells that may need another outlook, or to be erased.
  std::vector<Cell*> unsettled_;
  uint64_t late_rows_ = 0;

  // Rows that wait to be sorted by time, each as a piece of its own.
  Pool unsorted_memory_{allocator_};
  std::pmr::multimap<Timestamp, Batch::Piece> unsorted_{&unsorted_memory_};
};

}  // namespace streambox
