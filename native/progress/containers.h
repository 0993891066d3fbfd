#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "record/timestamp.h"

namespace streambox {

// One node's input, in a container for each epoch. The StreamBox paper calls these cascading
// containers.
//
// An epoch is named by the watermark that opened it, and a task's outputs inherit that name, which
// is how containers cascade downstream. The opening watermark, unlike the closing one, is known
// from the epoch's start. So the epochs of several inputs fall into order by themselves, and epochs
// that a window spans merge by sharing a name.
//
// Any container's items may be claimed at any time, in parallel. A container holds the watermark at
// its epoch until all that entered it has been consumed. Not thread-safe.
template <typename Item>
class Containers {
 public:
  void deposit(Timestamp epoch, Item item) {
    if (unclaimed_.empty() || unclaimed_.back().first <= epoch) {
      unclaimed_.emplace_back(epoch, std::move(item));
    } else {
      unclaimed_.emplace(std::ranges::upper_bound(unclaimed_, epoch, {}, &Entry::first), epoch,
                         std::move(item));
    }
  }

  // Puts the item ahead of the others of its epoch.
  void deposit_first(Timestamp epoch, Item item) {
    unclaimed_.emplace(std::ranges::lower_bound(unclaimed_, epoch, {}, &Entry::first), epoch,
                       std::move(item));
  }

  size_t unclaimed_count() const { return unclaimed_.size(); }

  // The oldest epoch with an unclaimed item, and that item. Both require that some item is
  // unclaimed.
  Timestamp oldest_epoch() const { return unclaimed_.begin()->first; }
  Item& oldest() { return unclaimed_.begin()->second; }

  // Moves the first preferred item of the oldest epoch to the front, so that it is taken next. Only
  // the first kMaxItemsSearched items are considered.
  template <typename Predicate>
  void prefer(Predicate is_preferred) {
    const auto first = unclaimed_.begin();
    auto entry = first;
    for (size_t searched = 1; !is_preferred(entry->second); ++searched) {
      ++entry;
      if (searched == kMaxItemsSearched || entry == unclaimed_.end()) return;
      if (entry->first != first->first) return;
    }
    std::rotate(first, entry, entry + 1);
  }

  Item take_oldest() {
    Item item = std::move(oldest());
    unclaimed_.pop_front();
    return item;
  }

  // Calls visit(epoch, item) for each unclaimed item, oldest first.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [epoch, item] : unclaimed_) visit(epoch, item);
  }

  // Call these before and after the work on items taken from `epoch`, to hold the watermark there.
  // Deposit that work's outputs downstream before calling end_consuming().
  void begin_consuming(Timestamp epoch) {
    consuming_.insert(std::ranges::upper_bound(consuming_, epoch), epoch);
  }
  void end_consuming(Timestamp epoch) {
    const auto task = std::ranges::lower_bound(consuming_, epoch);
    assert(task != consuming_.end() && *task == epoch);
    consuming_.erase(task);
  }

  // The oldest epoch not yet consumed, or kMaxTimestamp.
  Timestamp hold() const {
    return std::min(unclaimed_.empty() ? kMaxTimestamp : oldest_epoch(),
                    consuming_.empty() ? kMaxTimestamp : consuming_.front());
  }

 private:
  using Entry = std::pair<Timestamp, Item>;

  static constexpr size_t kMaxItemsSearched = 32;

  // Sorted by epoch. An epoch's container is its run of this queue, in the order in which its items
  // are to be taken. Items arrive nearly in order, so one queue for all epochs seldom moves an
  // item, and seldom allocates under the engine's lock.
  std::deque<Entry> unclaimed_;
  // The epoch of each running task, in ascending order.
  std::vector<Timestamp> consuming_;
};

}  // namespace streambox
