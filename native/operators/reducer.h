#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <variant>

#include "kpa/kpa.h"
#include "operators/aggregate_table.h"
#include "operators/aggregates.h"
#include "operators/keyed_rows.h"
#include "operators/wide_aggregates.h"
#include "record/bundle_slice.h"
#include "record/bundle_writer.h"

namespace streambox {

class LargeGroups;

// Entries in key order that include all of each key's. A reducer may reorder ties.
struct SortedEntries {
  std::span<KeyPointer> entries;
  bool has_long_keys;
};

// Where the results of one window go.
struct Results {
  const Window& window;
  // Already in the window's span.
  BundleWriter& writer;
  // For a result that needs a bundle slice of its own.
  const BundleSliceSink& sink;
  // Keeps the window's rows alive, for a result that points into them.
  const std::shared_ptr<const void>& rows_owner;
  // Set if the window has spilled. It takes the groups that it has values of, and any too large to
  // pack, to be written last.
  LargeGroups* large = nullptr;

  // The last windows of an assigner end after the latest time that a row can bear.
  Timestamp timestamp() const { return std::min(window.max_timestamp, kMaxTimestamp); }
};

// Turns a key's values into its result. Stateless, and shared between threads.
class Reducer {
 public:
  virtual ~Reducer() = default;
  virtual void write_results(SortedEntries sorted, const Results& out) const = 0;
};

// Room for the partial result of any aggregate that is not wide.
using Partial = std::array<uint64_t, 2>;

// A reducer that can also fold some of a key's values before it has seen them all.
class PartialReducer : public Reducer {
 public:
  virtual void write_partials(SortedEntries sorted, BundleWriter& out) const = 0;
  virtual std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const = 0;
  virtual bool can_hash() const { return true; }
};

// One for an operator that keeps each key's partial result itself.
class FoldingReducer : public PartialReducer {
 public:
  virtual Partial empty_partial() const = 0;
  virtual void fold(Partial& partial, std::span<const KeyedRow> rows) const = 0;
  virtual void merge(Partial& partial, const Partial& other) const = 0;
  virtual uint64_t result(const Partial& partial) const = 0;
};

std::unique_ptr<Reducer> make_group_reducer(SlabAllocator& allocator);
std::unique_ptr<FoldingReducer> make_aggregate_reducer(Aggregate aggregate);

using WideAggregate = std::variant<Columns, TopNumbers>;
std::unique_ptr<PartialReducer> make_wide_reducer(const WideAggregate& aggregate);

}  // namespace streambox
