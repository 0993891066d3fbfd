#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "kpa/reduction.h"
#include "operators/aggregate_table.h"
#include "operators/aggregates.h"
#include "operators/keyed_rows.h"
#include "operators/window_output.h"
#include "record/bundle_writer.h"

namespace streambox {

// The interface through which groupings and triggered groupings compute a native aggregate. Its
// state for one key and window is an array of state_words() words, which the caller owns. A state
// has no pointers, so it can be copied and stored as it is.
//
// Each call takes a whole batch of rows, and runs a loop that was compiled for this aggregate, so
// no virtual call is made for a row. The methods that read rows throw std::invalid_argument for a
// malformed value. An AggregateFunction is immutable, and is shared between threads.
class AggregateFunction {
 public:
  virtual ~AggregateFunction() = default;

  virtual size_t state_words() const = 0;
  // Sets `state` to the aggregate's identity, which is its state before any row is added.
  virtual void initialize(uint64_t* state) const = 0;
  // Folds rows of one key into `state`. Each row's value is an input or a partial result.
  virtual void update(uint64_t* state, std::span<const KeyedRow> rows) const = 0;
  // Merges `other`, which is another state of this aggregate, into `state`.
  virtual void merge(uint64_t* state, const uint64_t* other) const = 0;
  // Writes the final value into `buffer`, which is as large as a state, and returns those bytes.
  // The state is unchanged, so an accumulating window can go on with it.
  virtual std::string_view finish(const uint64_t* state, char* buffer) const = 0;

  // The methods below apply those above to a batch that has many keys.

  // Writes one row for each key, with its final value.
  virtual void write_results(SortedEntries sorted, const WindowOutput& out) const = 0;
  // Writes one row for each key, with its partial result.
  virtual void write_partials(SortedEntries sorted, BundleWriter& out) const = 0;
  // Returns an empty hash table of states. It borrows the allocator and this function.
  virtual std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const = 0;

  // Whether the states are small enough for hash tables. With larger ones, a single bundle of new
  // keys could take a table far past its share of the memory budget.
  bool can_hash() const { return state_words() <= kMaxHashedStateWords; }

 private:
  // This is the size of the state that keeps the 16 greatest numbers: a count, and those numbers.
  static constexpr size_t kMaxHashedStateWords = 17;
};

// Returns null if there is no `spec`, as for a GroupByKey.
std::unique_ptr<const AggregateFunction> make_aggregate_function(
    const std::optional<AggregateSpec>& spec);

}  // namespace streambox
