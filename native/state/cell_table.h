#pragma once

#include <map>
#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_map>

#include "memory/pool.h"
#include "record/window.h"
#include "state/time_heap.h"
#include "window/panes.h"

namespace streambox {

// What an operator keeps for each key and window of a shard, and when each needs attention.
// `Contents` is made from a Pool&. Keys and cells stay where they are until they are erased. Not
// thread-safe.
template <typename Contents>
class CellTable {
 public:
  class Cell;

  struct KeyName {
    uint64_t resident;
    std::pmr::string bytes;
  };
  using Windows = std::pmr::map<Window, Cell>;
  using Key = std::pair<const KeyName, Windows>;

  class Cell : public Contents {
   public:
    Cell(Pool& pool, Key& key) : Contents(pool), key_(&key) {}

    Key& key() const { return *key_; }
    const Window& window() const { return *window_; }

   private:
    friend CellTable;

    Key* key_;
    const Window* window_ = nullptr;
    uint32_t positions_[3] = {kNotInHeap, kNotInHeap, kNotInHeap};
  };

  explicit CellTable(SlabAllocator& allocator) : pool_(allocator) {}

  size_t key_count() const { return keys_.size(); }

  Key& find_or_add(uint64_t resident, std::string_view bytes) {
    const auto found = keys_.find(KeyView{resident, bytes});
    if (found != keys_.end()) return *found;
    return *keys_.try_emplace(KeyName{resident, std::pmr::string(bytes, &pool_)}).first;
  }

  // Also returns whether the cell is new.
  std::pair<Cell&, bool> find_or_add(Key& key, const Window& window) {
    const auto [cell, is_new] = key.second.try_emplace(window, pool_, key);
    cell->second.window_ = &cell->first;
    return {cell->second, is_new};
  }

  // The cell's key must have no other in `window`.
  void move(Cell& cell, const Window& window) {
    Windows& windows = cell.key().second;
    auto node = windows.extract(cell.window());
    node.key() = window;
    windows.insert(std::move(node));
  }

  // Leaves the key, even if it has no other cell.
  void erase(Cell& cell) {
    schedule(cell, {});
    Windows& windows = cell.key().second;
    windows.erase(windows.find(cell.window()));
  }

  void erase_if_empty(Key& key) {
    if (key.second.empty()) keys_.erase(keys_.find(key.first));
  }

  // A cell's event time holds the watermark too, so most need no other hold.
  void schedule(Cell& cell, const Outlook& outlook) {
    by_event_time_.set(cell, outlook.event_time);
    by_processing_time_.set(cell, outlook.processing_time);
    by_hold_.set(cell, outlook.hold < outlook.event_time ? outlook.hold : kMaxTimestamp);
  }

  // A cell whose outlook is due, earliest first; or null.
  Cell* next_due(Clocks clocks) const {
    if (by_event_time_.earliest() < clocks.watermark) return &by_event_time_.first();
    if (by_processing_time_.earliest() < clocks.processing_time) {
      return &by_processing_time_.first();
    }
    return nullptr;
  }

  Outlook outlook() const {
    return {by_event_time_.earliest(), by_processing_time_.earliest(),
            std::min(by_hold_.earliest(), by_event_time_.earliest())};
  }

 private:
  struct KeyView {
    uint64_t resident;
    std::string_view bytes;
  };

  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& key) const noexcept { return key.resident; }
  };

  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const {
      return a.resident == b.resident && std::string_view(a.bytes) == std::string_view(b.bytes);
    }
  };

  template <size_t Index>
  static uint32_t& position(Cell& cell) {
    return cell.positions_[Index];
  }

  Pool pool_;
  std::pmr::unordered_map<KeyName, Windows, Hash, Equal> keys_{&pool_};
  TimeHeap<Cell, position<0>> by_event_time_{&pool_};
  TimeHeap<Cell, position<1>> by_processing_time_{&pool_};
  TimeHeap<Cell, position<2>> by_hold_{&pool_};
};

}  // namespace streambox
