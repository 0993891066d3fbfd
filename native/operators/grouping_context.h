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

  void empty_table_into(Pile& pile, const AggregateTable& table) const {
    policy.add_sample(table.rows_added(), table.key_count());
    pile.add_runs(to_sorted_runs(allocator, table));
  }
};

}  // namespace streambox
