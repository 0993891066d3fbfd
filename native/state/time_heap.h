#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "memory/prefetch.h"
#include "record/timestamp.h"

namespace streambox {

inline constexpr uint32_t kNotInHeap = UINT32_MAX;

// An intrusive min-heap of items, ordered by a time that can change. Each item stores its own
// position in the heap, in the member that `position_of` returns, which must start as kNotInHeap.
// Not thread-safe; borrows the items.
template <typename Item, uint32_t& (*position_of)(Item&)>
class TimeHeap {
 public:
  explicit TimeHeap(std::pmr::memory_resource* memory) : heap_(memory) {}

  Timestamp earliest() const { return heap_.empty() ? kMaxTimestamp : heap_[0].time; }
  Item& first() const { return *heap_[0].item; }

  Timestamp time_of(Item& item) const {
    return position_of(item) == kNotInHeap ? kMaxTimestamp : heap_[position_of(item)].time;
  }

  // Adds the item or changes its time. A time of kMaxTimestamp removes the item.
  void set(Item& item, Timestamp time) {
    const uint32_t position = position_of(item);
    if (time < kMaxTimestamp) {
      if (position == kNotInHeap) heap_.emplace_back();
      place(position == kNotInHeap ? heap_.size() - 1 : position, {time, &item});
    } else if (position != kNotInHeap) {
      position_of(item) = kNotInHeap;
      const Entry last = heap_.back();
      heap_.pop_back();
      // A caller that removes one earliest item after another will soon move the entries at the
      // end, so their items are prefetched.
      if (heap_.size() > kArity) prefetch_line(&position_of(*heap_[heap_.size() - kArity].item));
      if (position < heap_.size()) place(position, last);
    }
  }

 private:
  struct Entry {
    Timestamp time;
    Item* item;
  };

  // Four children fill a cache line, and halve the number of items that a move touches.
  static constexpr size_t kArity = 4;

  // Sifts `entry` up or down from the vacant position `hole`, and stores it where it belongs.
  void place(size_t hole, Entry entry) {
    while (hole > 0 && entry.time < heap_[(hole - 1) / kArity].time) {
      hole = fill(hole, (hole - 1) / kArity);
    }
    for (size_t first = hole * kArity + 1; first < heap_.size(); first = hole * kArity + 1) {
      size_t min_child = first;
      for (size_t child = first + 1; child < first + kArity && child < heap_.size(); ++child) {
        if (heap_[child].time < heap_[min_child].time) min_child = child;
      }
      if (heap_[min_child].time >= entry.time) break;
      hole = fill(hole, min_child);
    }
    heap_[hole] = entry;
    position_of(*entry.item) = static_cast<uint32_t>(hole);
  }

  // Moves the entry at `from` into `hole`, and returns the position that is now vacant.
  size_t fill(size_t hole, size_t from) {
    heap_[hole] = heap_[from];
    position_of(*heap_[hole].item) = static_cast<uint32_t>(hole);
    return from;
  }

  std::pmr::vector<Entry> heap_;
};

}  // namespace streambox
