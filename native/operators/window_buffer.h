#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kpa/kpa.h"
#include "operators/aggregate_table.h"
#include "operators/spilled_run.h"

namespace streambox {

// What a grouping holds for one slice or window: sorted runs in memory and on disk, and the
// aggregate tables that have not become runs yet. It owns them all. Thread-safe, except where
// noted.
class WindowBuffer {
 public:
  using Run = SharedRuns::value_type;

  struct Portion {
    SharedRuns runs;
    std::vector<std::unique_ptr<AggregateTable>> tables;
    size_t bytes = 0;
  };

  void add_runs(std::vector<Kpa> runs);
  SharedRuns take_runs();

  // Takes the runs if the memory they keep alive is between the two sizes and has doubled since the
  // last compaction, which keeps the cost of compacting in proportion to the input. Return the
  // result to add_compacted.
  SharedRuns take_runs_if_grown(size_t min_bytes, size_t max_bytes);
  void add_compacted(std::vector<Kpa> runs);

  // Null if every table is leased out.
  std::unique_ptr<AggregateTable> lease_table();
  void return_table(std::unique_ptr<AggregateTable> table);

  // The memory that its runs and idle tables keep alive.
  size_t held_bytes();
  // Takes runs and tables until they hold `bytes`, or there are no more.
  Portion take_portion(size_t bytes);
  void add_spilled(std::shared_ptr<const SpilledRun> run);
  // If there are more than `most`, takes the smaller half, so that a row is seldom merged twice.
  SpilledRuns take_smaller_spilled(size_t most);

  // `place` is its slice or window, as a frame has it. No table may be leased out.
  void snapshot_state(const GroupingContext& context, const std::string& place, Snapshot& snapshot);

  // Whether it is part of a closed window, and whether results may point into its runs. Set by
  // whoever closes, which must not overlap with choosing what to spill.
  bool is_closed = false;
  bool has_results = false;

  // Only while no thread changes the window buffer.
  const SharedRuns& runs() const { return runs_; }
  const SpilledRuns& spilled() const { return spilled_; }
  size_t row_count() const { return row_count_; }
  bool is_compact() const { return runs_.size() <= 1 || held_bytes_ == compacted_bytes_; }

 private:
  // A state handle that has the runs before `end`, since those of the one before.
  struct Stored {
    StateHandleId id;
    size_t end;
  };

  // Returns the bytes that the runs hold.
  size_t append(std::vector<Kpa> runs);

  std::mutex mutex_;
  SharedRuns runs_;
  std::vector<Stored> stored_;
  SpilledRuns spilled_;
  size_t row_count_ = 0;
  // A bundle counts in full for each run that points into it.
  size_t held_bytes_ = 0;
  size_t compacted_bytes_ = 0;
  std::vector<std::unique_ptr<AggregateTable>> idle_tables_;
};

}  // namespace streambox
