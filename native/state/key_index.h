#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "memory/prefetch.h"

namespace streambox {

// An open-addressing hash table that finds items by their resident key, which several items may
// share. Unlike a standard hash map, it probes memory locations that are known in advance, so they
// can be prefetched. Not thread-safe; borrows the items.
template <typename Item>
class KeyIndex {
 public:
  explicit KeyIndex(std::pmr::memory_resource* memory) : slots_(kMinSlots, memory) {}

  size_t size() const { return size_; }

  void prefetch(uint64_t resident) const { prefetch_line(&slots_[home(resident)]); }

  // Returns the first item with this resident key for which `matches` is true, or null.
  template <typename Matches>
  Item* find(uint64_t resident, Matches matches) const {
    for (size_t i = home(resident); slots_[i].item != nullptr; i = next(i)) {
      if (slots_[i].resident == resident && matches(*slots_[i].item)) return slots_[i].item;
    }
    return nullptr;
  }

  void add(uint64_t resident, Item& item) {
    if (2 * (size_ + 1) > slots_.size()) grow();
    place({resident, &item});
    ++size_;
  }

  // The item must be in the index.
  void erase(uint64_t resident, const Item& item) {
    size_t hole = home(resident);
    while (slots_[hole].item != &item) hole = next(hole);
    // Close the gap with each later entry whose probes would have to cross it.
    for (size_t i = next(hole); slots_[i].item != nullptr; i = next(i)) {
      if (distance(home(slots_[i].resident), i) >= distance(hole, i)) {
        slots_[hole] = slots_[i];
        hole = i;
      }
    }
    slots_[hole] = {};
    --size_;
  }

  template <typename OnItem>
  void for_each(OnItem on_item) const {
    for (const Slot& slot : slots_) {
      if (slot.item != nullptr) on_item(*slot.item);
    }
  }

 private:
  struct Slot {
    uint64_t resident = 0;
    Item* item = nullptr;
  };

  static constexpr size_t kMinSlots = 8;

  // Returns the slot at which probing for a key starts. It uses the key's low bits, because the
  // high bits choose the shard and so vary little within one index.
  size_t home(uint64_t resident) const { return resident & (slots_.size() - 1); }
  size_t next(size_t slot) const { return home(slot + 1); }
  size_t distance(size_t from, size_t to) const { return home(to - from); }

  void place(Slot slot) {
    size_t i = home(slot.resident);
    while (slots_[i].item != nullptr) i = next(i);
    slots_[i] = slot;
  }

  void grow() {
    std::pmr::vector<Slot> old(2 * slots_.size(), slots_.get_allocator());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.item != nullptr) place(slot);
    }
  }

  std::pmr::vector<Slot> slots_;
  size_t size_ = 0;
};

}  // namespace streambox
