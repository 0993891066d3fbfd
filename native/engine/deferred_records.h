#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "engine/bundle_slice_store.h"
#include "engine/side_inputs.h"

namespace streambox {

// Records that a stage has handed back until a window of a side input can be read. Not thread-safe;
// borrows the store that it keeps them in.
class DeferredRecords {
 public:
  struct Entry {
    Timestamp epoch;
    // Rows that share an ordering key must be processed in order.
    uint64_t ordering_key;
    BundleSliceStore::Handle rows;
    // How many panes the side input had received when the stage last tried these rows.
    uint64_t updates;
  };

  DeferredRecords(BundleSliceStore& store, size_t side_input_count)
      : store_(store), waiting_(side_input_count) {}

  // Adds records that `task` has handed back. Throws std::out_of_range for a side input that the
  // stage does not have.
  void add(const Task& task, BundleRef bundle, SideInputs::Awaited awaited);

  // Adds a bundle that no task has tried yet. Requires that the stage does not keep its input in
  // order.
  void add_unseen(Timestamp epoch, BundleRef bundle, SideInputs::Awaited awaited);

  // Removes and returns the entries whose window can now be read, unless a task is running for
  // their ordering key. Entries that waited for one window are in the order in which they were
  // added.
  std::vector<Entry> take_ready(const SideInputs& side_inputs,
                                const std::function<bool(uint64_t ordering_key)>& is_busy);

  template <typename OnEntry>
  void for_each(OnEntry on_entry) const {
    for (const Waiting& waiting : waiting_) {
      for (const auto& [window_end, entry] : waiting.by_window_end) on_entry(entry);
    }
  }

  bool empty() const { return epochs_.empty(); }
  bool any_await(size_t side_input) const { return !waiting_[side_input].by_window_end.empty(); }
  // The watermark hold: the earliest epoch of any entry, or kMaxTimestamp.
  Timestamp hold() const { return epochs_.empty() ? kMaxTimestamp : *epochs_.begin(); }

 private:
  struct Waiting {
    std::multimap<Timestamp, Entry> by_window_end;
    // No entry can be ready on account of a pane unless the side input has had more panes than
    // this.
    uint64_t updates_seen_by_all = 0;
  };

  void insert(Entry entry, BundleRef bundle, SideInputs::Awaited awaited);

  BundleSliceStore& store_;
  std::vector<Waiting> waiting_;
  std::multiset<Timestamp> epochs_;
};

}  // namespace streambox
