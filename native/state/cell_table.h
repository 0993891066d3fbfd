#pragma once

#include <array>
#include <map>
#include <memory>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#include "memory/pool.h"
#include "memory/prefetch.h"
#include "record/window.h"
#include "state/key_index.h"
#include "state/time_heap.h"
#include "window/outlook.h"

namespace streambox {

// A table notes which of this many even ranges of resident keys have changed.
inline constexpr size_t kTouchRanges = 64;
constexpr size_t touch_range(uint64_t resident) {
  return resident / (UINT64_MAX / kTouchRanges + 1);
}

// What an operator keeps for each key and window of a shard, and when each needs attention.
// `Contents` is made from a Pool&. Keys and cells stay where they are until they are erased. Not
// thread-safe.
template <typename Contents>
class CellTable {
 public:
  class Cell;

  using Windows = std::pmr::map<Window, Cell>;

  class Key {
   public:
    Key(Pool& pool, uint64_t resident, std::string_view key_bytes)
        : bytes(key_bytes, &pool), windows(&pool), resident_(resident) {}

    uint64_t resident() const { return resident_; }
    // Greater for a key that find_or_add() has given more recently.
    uint64_t last_use() const { return last_use_; }

    const std::pmr::string bytes;
    // Add and erase only through the table.
    Windows windows;
    // If so it is kept even without cells, or an older version of it elsewhere would count again.
    bool hides_older = false;

   private:
    friend CellTable;

    const uint64_t resident_;
    uint64_t last_use_ = 0;
    // The cell that it is most likely to need next, or null.
    typename Windows::value_type* recent_ = nullptr;
  };

  class Cell : public Contents {
   public:
    Cell(Pool& pool, Key& key) : Contents(pool), key_(&key) {}

    Key& key() const { return *key_; }
    const Window& window() const { return *window_; }

    // Asks for what erasing it changes besides itself and its key: the key's latest cell's links.
    void prefetch_neighbour() const {
      if (key_->recent_ != nullptr) prefetch_links(key_->recent_);
    }

   private:
    friend CellTable;

    Key* key_;
    const Window* window_ = nullptr;
    uint32_t positions_[3] = {kNotInHeap, kNotInHeap, kNotInHeap};
  };

  explicit CellTable(SlabAllocator& allocator) : pool_(allocator) {}

  CellTable(const CellTable&) = delete;
  CellTable& operator=(const CellTable&) = delete;
  ~CellTable() {
    keys_.for_each([this](Key& key) { allocator().delete_object(&key); });
  }

  size_t key_count() const { return keys_.size(); }
  size_t live_bytes() const { return pool_.live_bytes(); }
  size_t held_bytes() const { return pool_.held_bytes(); }

  // A key, its cells and their contents are three dependent loads, so each is asked for
  // a few keys after the last. `on_key` must not erase any.
  template <typename OnKey>
  void for_each_key(OnKey on_key) {
    constexpr size_t kLead = 4;
    std::array<Key*, 4 * kLead> ring{};
    size_t next = 0;
    const auto behind = [&](size_t steps) { return ring[(next - steps) % ring.size()]; };
    const auto push = [&](Key* key) {
      ring[++next % ring.size()] = key;
      if (key != nullptr) prefetch_object(key);
      for_likely_cells(behind(kLead), [](const auto& entry) { prefetch_object(&entry); });
      if constexpr (requires(const Contents& contents) { contents.prefetch(); }) {
        for_likely_cells(behind(2 * kLead), [](const auto& entry) { entry.second.prefetch(); });
      }
      if (Key* due = behind(3 * kLead)) on_key(*due);
    };
    keys_.for_each([&](Key& key) { push(&key); });
    for (size_t i = 0; i < 3 * kLead; ++i) push(nullptr);
  }

  // For a caller that is at `current` of `count` keys, whose resident keys `resident_at` gives.
  // Reaching a cell takes three dependent loads, so each is asked for a few keys after the last.
  template <typename ResidentAt>
  void prefetch_ahead(size_t current, size_t count, ResidentAt resident_at) const {
    constexpr size_t kLead = 4;
    if (current + 3 * kLead >= count) return;
    const auto likely_key = [&](size_t ahead) {
      return keys_.find(resident_at(current + ahead), [](const Key&) { return true; });
    };
    keys_.prefetch(resident_at(current + 3 * kLead));
    if (const Key* key = likely_key(2 * kLead)) prefetch_object(key);
    if (const Key* key = likely_key(kLead); key != nullptr && key->recent_ != nullptr) {
      prefetch_object(key->recent_);
    }
  }

  Key* find(uint64_t resident, std::string_view bytes) {
    return keys_.find(resident, [bytes](const Key& known) {
      // A short key is known by its resident key, which saves reading it.
      return known.bytes.size() == bytes.size() &&
             (bytes.size() <= Row::kInlineBytes || known.bytes == bytes);
    });
  }

  Key& find_or_add(uint64_t resident, std::string_view bytes) {
    Key* key = find(resident, bytes);
    if (key == nullptr) {
      const auto destroy = [this](Key* unused) { allocator().delete_object(unused); };
      std::unique_ptr<Key, decltype(destroy)> made(
          allocator().template new_object<Key>(pool_, resident, bytes), destroy);
      keys_.add(resident, *made);
      key = made.release();
    }
    key->last_use_ = ++uses_;
    touch(*key);
    return *key;
  }

  // Also returns whether the cell is new.
  std::pair<Cell&, bool> find_or_add(Key& key, const Window& window) {
    if (key.recent_ != nullptr && key.recent_->first == window) return {key.recent_->second, false};
    const auto [cell, is_new] = key.windows.try_emplace(window, pool_, key);
    cell->second.window_ = &cell->first;
    key.recent_ = &*cell;
    return {cell->second, is_new};
  }

  // The cell's key must have no other in `window`.
  void move(Cell& cell, const Window& window) {
    Key& key = cell.key();
    auto node = key.windows.extract(cell.window());
    node.key() = window;
    key.recent_ = &*key.windows.insert(std::move(node)).position;
  }

  // Leaves the key, even if it has no other cell.
  void erase(Cell& cell) {
    schedule(cell, {});
    Key& key = cell.key();
    key.windows.erase(key.windows.find(cell.window()));
    key.recent_ = key.windows.empty() ? nullptr : &*key.windows.rbegin();
  }

  void erase_if_empty(Key& key) {
    if (key.windows.empty() && !key.hides_older) erase(key);
  }

  void erase(Key& key) {
    for (auto& [window, cell] : key.windows) schedule(cell, {});
    keys_.erase(key.resident_, key);
    allocator().delete_object(&key);
  }

  // A cell's event time holds the watermark too, so most need no other hold.
  void schedule(Cell& cell, const Outlook& outlook) {
    by_event_time_.set(cell, outlook.event_time);
    by_processing_time_.set(cell, outlook.processing_time);
    by_hold_.set(cell, outlook.hold < outlook.event_time ? outlook.hold : kMaxTimestamp);
  }

  // With no hold unless it is before the event time.
  Outlook scheduled(Cell& cell) const {
    return {by_event_time_.time_of(cell), by_processing_time_.time_of(cell),
            by_hold_.time_of(cell)};
  }

  // Of such holds; or null.
  const Cell* cell_with_earliest_hold() const {
    return by_hold_.earliest() < kMaxTimestamp ? &by_hold_.first() : nullptr;
  }

  // A cell whose outlook is due, earliest first; or null.
  Cell* next_due(Clocks clocks) {
    Cell* const due = first_due(clocks);
    if (due != nullptr) touch(due->key());
    return due;
  }

  // Unschedules and returns up to `most` of them.
  std::vector<Cell*> take_due(Clocks clocks, size_t most) {
    std::vector<Cell*> due;
    for (Cell* cell = nullptr; due.size() < most && (cell = first_due(clocks)) != nullptr;) {
      schedule(*cell, {});
      due.push_back(cell);
    }
    // In a loop of its own, the keys' cache misses overlap.
    for (const Cell* cell : due) touch(cell->key());
    return due;
  }

  Outlook outlook() const {
    return {by_event_time_.earliest(), by_processing_time_.earliest(),
            std::min(by_hold_.earliest(), by_event_time_.earliest())};
  }

  // A bit for each range with a key that find_or_add(), next_due() or take_due() has given. For its
  // user to clear.
  uint64_t touched_ranges = 0;

 private:
  // A map's node has its links just before its entry.
  static void prefetch_links(const typename Windows::value_type* entry) {
    constexpr size_t kLinkBytes = 4 * sizeof(void*);
    prefetch_line(reinterpret_cast<const char*>(entry) - kLinkBytes);
    prefetch_line(entry);
  }

  // The two that can be found without a load. Few keys have more.
  template <typename OnEntry>
  static void for_likely_cells(const Key* key, OnEntry on_entry) {
    if (key == nullptr || key->windows.empty()) return;
    on_entry(*key->windows.begin());
    if (key->windows.size() > 1 && key->recent_ != nullptr) on_entry(*key->recent_);
  }

  Cell* first_due(Clocks clocks) const {
    if (by_event_time_.earliest() < clocks.watermark) return &by_event_time_.first();
    return by_processing_time_.earliest() < clocks.processing_time ? &by_processing_time_.first()
                                                                   : nullptr;
  }

  void touch(const Key& key) { touched_ranges |= uint64_t{1} << touch_range(key.resident()); }
  std::pmr::polymorphic_allocator<> allocator() { return &pool_; }

  template <size_t Index>
  static uint32_t& position(Cell& cell) {
    return cell.positions_[Index];
  }

  Pool pool_;
  uint64_t uses_ = 0;
  KeyIndex<Key> keys_{&pool_};
  TimeHeap<Cell, position<0>> by_event_time_{&pool_};
  TimeHeap<Cell, position<1>> by_processing_time_{&pool_};
  TimeHeap<Cell, position<2>> by_hold_{&pool_};
};

}  // namespace streambox
