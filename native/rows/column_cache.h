#pragma once

#include <vector>

#include "rows/evaluator.h"

namespace streambox {

// Remembers the columns that have been read or computed for a batch, each in a numbered slot, so
// that no row of a column is evaluated twice. The columns lie in the batch's arena, so the cache
// must be cleared whenever that is reset. For one thread at a time.
class ColumnCache {
 public:
  explicit ColumnCache(size_t slots) : entries_(slots) {}

  void clear() { first_valid_branch_ = branch_ + 1; }

  // A branch starts with some of the batch's rows, and its steps only ever drop some. So a column
  // that has been made for all the remaining rows serves the rest of the branch without any check.
  void begin_branch(size_t rows) {
    ++branch_;
    remaining_rows_ = rows;
  }
  void set_remaining_rows(size_t rows) { remaining_rows_ = rows; }

  // Returns the slot's column, after evaluating `source` for those of `rows` that it lacks. They
  // must be among the branch's remaining rows.
  ColumnVector get(size_t slot, FieldType type, const Evaluator& source,
                   const EvaluationContext& context, Selection rows);

  // These two are for a column that a step makes at once for all the remaining rows.
  void put(size_t slot, ColumnVector column) { entries_[slot].column = column; }
  ColumnVector at(size_t slot) const { return entries_[slot].column; }

 private:
  struct Entry {
    ColumnVector column;
    Selection rows;
    // The last branch that used the entry, and whether `rows` has all of that one's remaining rows.
    uint64_t branch = 0;
    bool is_complete = false;
  };

  static void extend(Entry& entry, FieldType type, const Evaluator& source,
                     const EvaluationContext& context, Selection rows);

  std::vector<Entry> entries_;
  // Counts the runs of branches, over all batches.
  uint64_t branch_ = 0;
  uint64_t first_valid_branch_ = 1;
  size_t remaining_rows_ = 0;
};

}  // namespace streambox
