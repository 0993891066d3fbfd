#pragma once

#include <functional>
#include <vector>

#include "kpa/kpa.h"
#include "operators/aggregate_function.h"
#include "record/resident_key.h"

namespace streambox {

// Cuts all keys into at most `count` even ranges of whole key groups.
std::vector<KeyRange> split_by_key_group(size_t count, uint32_t key_groups);

// Runs are shared because a snapshot may still be reading one that its window has released.
using SharedRuns = std::vector<std::shared_ptr<const Kpa>>;

// A borrowed set of sorted KPAs, read as if merged. The KPAs must outlive it.
class SortedRuns {
 public:
  void add(const Kpa& run);
  void add(const std::vector<Kpa>& runs) {
    for (const Kpa& run : runs) add(run);
  }
  void add(const SharedRuns& runs) {
    for (const auto& run : runs) add(*run);
  }

  size_t row_count() const { return row_count_; }

  // Merges the runs' entries in `range` and passes them to `consume` in key order. It does so a
  // small range of keys at a time, so that the merge stays in cache.
  void merge(SlabAllocator& allocator, KeyRange range,
             const std::function<void(SortedEntries)>& consume) const;

  // Folds the entries in `range` to one partial result for each key, and returns those as sorted
  // runs.
  std::vector<Kpa> compact(SlabAllocator& allocator, KeyRange range,
                           const AggregateFunction& aggregate) const;

 private:
  std::vector<KpaView> runs_;
  size_t row_count_ = 0;
  bool has_long_keys_ = false;
};

// Returns the table's partial results as sorted runs.
std::vector<Kpa> to_sorted_runs(SlabAllocator& allocator, const AggregateTable& table);

}  // namespace streambox
