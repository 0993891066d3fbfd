#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <deque>
#include <map>

#include "record/timestamp.h"

namespace streambox {

// One node's input, in a container for each epoch. The StreamBox paper calls these cascading
// containers.
//
// An epoch is named by the watermark that opened it, and a task's outputs inherit that name, which
// is how containers cascade downstream. Naming epochs by their opening watermark rather than their
// closing one means that it is known from the start. So the epochs of several inputs fall into
// order by themselves, and epochs that a window spans merge by sharing a name.
//
// Any container's items may be claimed at any time, in parallel. A container holds the watermark
// at its epoch until all that entered it has been consumed. Not thread-safe.
template <typename Item>
class Containers {
 public:
  void deposit(Timestamp epoch, Item item) {
    unclaimed_[epoch].push_back(std::move(item));
    ++unclaimed_count_;
  }

  void deposit_first(Timestamp epoch, Item item) {
    unclaimed_[epoch].push_front(std::move(item));
    ++unclaimed_count_;
  }

  size_t unclaimed_count() const { return unclaimed_count_; }

  // The oldest epoch with an unclaimed item, and that item. Both require that some item is
  // unclaimed.
  Timestamp oldest_epoch() const { return unclaimed_.begin()->first; }
  Item& oldest() { return unclaimed_.begin()->second.front(); }

  // Moves the first preferred item of the oldest epoch to the front, so that it is taken next. Only
  // the first kMaxItemsSearched items are considered.
  template <typename Predicate>
  void prefer(Predicate is_preferred) {
    std::deque<Item>& items = unclaimed_.begin()->second;
    const auto end = items.begin() + std::min(std::ssize(items), kMaxItemsSearched);
    const auto found = std::find_if(items.begin(), end, is_preferred);
    if (found != end) std::rotate(items.begin(), found, found + 1);
  }

  Item take_oldest() {
    const auto container = unclaimed_.begin();
    Item item = std::move(container->second.front());
    container->second.pop_front();
    if (container->second.empty()) unclaimed_.erase(container);
    --unclaimed_count_;
    return item;
  }

  // Calls visit(epoch, item) for each unclaimed item, oldest first.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [epoch, items] : unclaimed_) {
      for (const Item& item : items) visit(epoch, item);
    }
  }

  // Call these before and after the work on items taken from `epoch`, to hold the watermark there.
  // Deposit that work's outputs downstream before calling end_consuming().
  void begin_consuming(Timestamp epoch) { ++consuming_[epoch]; }
  void end_consuming(Timestamp epoch) {
    const auto tasks = consuming_.find(epoch);
    assert(tasks != consuming_.end());
    if (--tasks->second == 0) consuming_.erase(tasks);
  }

  // The oldest epoch not yet consumed, or kMaxTimestamp.
  Timestamp hold() const { return std::min(first_key(unclaimed_), first_key(consuming_)); }

 private:
  static constexpr ptrdiff_t kMaxItemsSearched = 32;

  template <typename Map>
  static Timestamp first_key(const Map& map) {
    return map.empty() ? kMaxTimestamp : map.begin()->first;
  }

  std::map<Timestamp, std::deque<Item>> unclaimed_;
  std::map<Timestamp, size_t> consuming_;
  size_t unclaimed_count_ = 0;
};

}  // namespace streambox
