#pragma once

#include <algorithm>
#include <memory>

#include "kpa/kpa.h"
#include "operators/aggregate_table.h"
#include "operators/aggregates.h"
#include "operators/parcel.h"
#include "record/bundle_writer.h"

namespace streambox {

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
  // For a result that needs a parcel of its own.
  const ParcelSink& sink;
  // Keeps the window's rows alive, for a result that points into them.
  const std::shared_ptr<const void>& rows_owner;

  // The last windows of a grid end after the latest time that a row can bear.
  Timestamp timestamp() const { return std::min(window.max_timestamp, kMaxTimestamp); }
};

// Turns a key's values into its result. Stateless, and shared between threads.
class Reducer {
 public:
  virtual ~Reducer() = default;
  virtual void write_results(SortedEntries sorted, const Results& out) const = 0;
};

// A reducer that can also fold some of a key's values before it has seen them all.
class PartialReducer : public Reducer {
 public:
  virtual void write_partials(SortedEntries sorted, BundleWriter& out) const = 0;
  virtual std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const = 0;
};

// A group's value is a 32-bit count and then the values end to end, or just this for a group whose
// values are in its parcel's pages.
inline constexpr uint32_t kPagedGroup = UINT32_MAX;

std::unique_ptr<Reducer> make_group_reducer(SlabAllocator& allocator);
std::unique_ptr<PartialReducer> make_aggregate_reducer(Aggregate aggregate);

}  // namespace streambox
