#pragma once

#include "memory/slab_allocator.h"
#include "operators/grouping_policy.h"
#include "operators/pile.h"
#include "operators/reducer.h"
#include "operators/sorted_runs.h"

namespace streambox {

// What a grouping's ingest and closing tasks share. It borrows all of it from the Grouping.
struct GroupingContext {
  SlabAllocator& allocator;
  const Reducer& reducer;
  // The same reducer if it is an aggregate; otherwise null.
  const PartialReducer* aggregate;
  GroupingPolicy& policy;
  uint32_t threads;
  uint32_t key_groups;
  // Null if everything must stay in memory.
  SpillArea* spill;

  void empty_table_into(Pile& pile, const AggregateTable& table) const {
    policy.add_sample(table.rows_added(), table.key_count());
    pile.add_runs(to_sorted_runs(allocator, table));
  }

  // Whether runs that keep this much alive can be folded, which may take as much again.
  size_t most_compactable_bytes() const {
    return spill == nullptr ? SIZE_MAX : spill->policy().most_batch_bytes * 2;
  }

  // Writes out what was taken from the pile, and frees it.
  void spill_into(Pile& pile, Pile::Portion portion) const {
    for (auto& table : portion.tables)
      std::ranges::move(to_sorted_runs(allocator, *std::exchange(table, nullptr)),
                        std::back_inserter(portion.runs));
    pile.add_spilled(std::make_shared<const SpilledRun>(*this, std::exchange(portion.runs, {})));
    const SpilledRuns smaller = pile.take_smaller_spilled(spill->policy().most_runs());
    if (!smaller.empty()) pile.add_spilled(std::make_shared<const SpilledRun>(*this, smaller));
  }
};

}  // namespace streambox
