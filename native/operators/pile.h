#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kpa/kpa.h"
#include "operators/aggregate_table.h"

namespace streambox {

// What a grouping holds for one slice or window: sorted runs, and the aggregate tables that have
// not become runs yet. It owns both. Thread-safe, except where noted.
class Pile {
 public:
  void add_runs(std::vector<Kpa> runs);
  std::vector<Kpa> take_runs();

  // Takes the runs if the memory they keep alive is over `least_bytes` and has doubled since the
  // last compaction, which keeps the cost of compacting in proportion to the input. Return the
  // result to add_compacted.
  std::vector<Kpa> take_runs_if_grown(size_t least_bytes);
  void add_compacted(std::vector<Kpa> runs);

  // Null if every table is leased out.
  std::unique_ptr<AggregateTable> lease_table();
  void return_table(std::unique_ptr<AggregateTable> table);

  // Only while no thread changes the pile.
  const std::vector<Kpa>& runs() const { return runs_; }
  size_t row_count() const { return row_count_; }
  bool is_compact() const { return runs_.size() <= 1 || held_bytes_ == compacted_bytes_; }

 private:
  // Returns the bytes that the runs hold.
  size_t append(std::vector<Kpa> runs);

  std::mutex mutex_;
  std::vector<Kpa> runs_;
  size_t row_count_ = 0;
  // A bundle counts in full for each run that points into it.
  size_t held_bytes_ = 0;
  size_t compacted_bytes_ = 0;
  std::vector<std::unique_ptr<AggregateTable>> idle_tables_;
};

}  // namespace streambox
