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

  // Folding runs may take as much memory again, and they cannot be spilled meanwhile.
  size_t most_compactable_bytes() const {
    if (spill == nullptr) return SIZE_MAX;
    const size_t alarm = spill->policy().alarm_bytes;
    return (alarm - std::min(alarm, allocator.used_bytes())) / 2;
  }

  // How much input one task may turn into results.
  size_t most_task_bytes() const {
    return spill == nullptr ? SIZE_MAX : spill->policy().range_bytes;
  }

  // Writes out what was taken from the pile, and frees it.
  void spill_into(Pile& pile, Pile::Portion portion) const {
    for (auto& table : portion.tables) {
      for (Kpa& run : to_sorted_runs(allocator, *std::exchange(table, nullptr))) {
        portion.runs.push_back(std::make_shared<const Kpa>(std::move(run)));
      }
    }
    add_spilled(pile, std::make_shared<const SpilledRun>(*this, std::exchange(portion.runs, {})));
  }

  // Gives an empty pile the partial results of others, which no thread is changing.
  void fold_into(Pile& pile, const std::vector<std::shared_ptr<Pile>>& sources) const {
    SharedRuns runs;
    SpilledRuns spilled;
    size_t bytes = 0;
    for (const std::shared_ptr<Pile>& source : sources) {
      runs.insert(runs.end(), source->runs().begin(), source->runs().end());
      spilled.insert(spilled.end(), source->spilled().begin(), source->spilled().end());
      bytes += source->held_bytes();
    }
    // Nothing spills such a pile later, so it goes to disk now if memory is short.
    const bool is_short =
        spill != nullptr && (allocator.used_bytes() > spill->policy().pressure_bytes ||
                             bytes > most_compactable_bytes());
    if (spilled.empty() && !is_short) {
      SortedRuns sorted;
      sorted.add(runs);
      return pile.add_compacted(sorted.compact(allocator, KeyRange{}, *aggregate));
    }
    if (!runs.empty()) spilled.push_back(std::make_shared<const SpilledRun>(*this, runs));
    pile.add_spilled(spilled.size() == 1 ? spilled[0]
                                         : std::make_shared<const SpilledRun>(*this, spilled));
  }

  void add_spilled(Pile& pile, std::shared_ptr<const SpilledRun> run) const {
    pile.add_spilled(std::move(run));
    const SpilledRuns smaller = pile.take_smaller_spilled(spill->policy().most_runs());
    if (!smaller.empty()) pile.add_spilled(std::make_shared<const SpilledRun>(*this, smaller));
  }
};

}  // namespace streambox
