#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "operators/field_aggregates.h"
#include "record/bundle_writer.h"
#include "rows/row_packer.h"
#include "rows/row_plan.h"

namespace streambox {

// The first half of a grouping's aggregate, which a branch of a row plan runs in place of writing
// its rows, as a lifted combine does. It folds a batch straight from its columns, so where there
// are few keys no row is ever packed. Where there are many it is bypassed, and tried again later.
//
// This class is the part that all threads share, and is thread-safe.
class PartialAggregate {
 public:
  // `binder` has all the branch's columns. Throws std::invalid_argument if the branch's value is
  // not the arguments of the aggregates.
  PartialAggregate(const BranchSpec& branch, const PartialAggregateSpec& spec,
                   const Binder& binder);

 private:
  friend class PartialAggregator;

  bool should_fold(size_t rows) const;
  // Reports how many rows a table has taken, and how many partial results they made.
  void add_sample(size_t rows, size_t groups) const;

  const FieldAggregates aggregates_;
  const std::optional<WindowAssigner> assigner_;
  // The window that the branch gives its rows, or nothing if they keep their own.
  std::optional<Window> assigned_;
  const EvaluatorRef timestamp_;
  const RowPacker key_;
  // The key's fields if they are all plain columns, which may have dictionaries. Otherwise none.
  std::vector<EvaluatorRef> key_columns_;
  std::vector<EvaluatorRef> arguments_;
  mutable std::atomic<int64_t> rows_to_bypass_ = 0;
};

// One thread's hash table of partial results. They all have the same window, or are in the slices
// of windows that their timestamps imply. Borrows the aggregate and the allocator.
class PartialAggregator {
 public:
  // The table takes a few times `max_slab_bytes`, and is emptied if it needs more.
  PartialAggregator(const PartialAggregate& aggregate, SlabAllocator& allocator,
                    size_t max_slab_bytes);
  ~PartialAggregator();

  // Folds `rows`, which is not empty, or else returns false to have the caller write them. It may
  // write earlier partial results to `out`.
  bool add(const EvaluationContext& context, Selection rows, BundleWriter& out);

  // Writes all the partial results, and gives all memory back to the allocator.
  void flush(BundleWriter& out);

 private:
  class Table;

  // Returns the state of each of `rows` by its position among them.
  uint64_t* const* find_states(const EvaluationContext& context, Selection rows,
                               const Timestamp* timestamps, const Timestamp* slices);
  // `all` has the state of each of `rows`.
  void update(std::span<const ColumnVector> arguments, Selection rows, const ArgumentValues& all,
              ScratchArena& arena);

  const PartialAggregate& aggregate_;
  SlabAllocator& allocator_;
  const size_t max_slab_bytes_;
  // Null while there is no partial result.
  std::unique_ptr<Table> table_;
};

}  // namespace streambox
