#pragma once

#include <algorithm>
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
#include "window/next_timers.h"

namespace streambox {

// For incremental snapshots, a table divides the resident keys into this many equal ranges, and
// notes which of the ranges may have changed.
inline constexpr size_t kDirtyRanges = 64;
constexpr size_t dirty_range_of(uint64_t resident) {
  return resident / (UINT64_MAX / kDirtyRanges + 1);
}

// The part of a StateTable's key that does not depend on the table's contents.
class StateKey {
 public:
  StateKey(Pool& pool, uint64_t resident_key, std::string_view key_bytes)
      : bytes(key_bytes, &pool), resident_(resident_key) {}

  uint64_t resident() const { return resident_; }
  // This is greater for a key that StateTable::find_or_add() has returned more recently.
  uint64_t last_use() const { return last_use_; }

  const std::pmr::string bytes;
  // Whether an older version of the key may be on disk. If so, the key is kept even when it has no
  // windows, as a tombstone, so that the older version does not come back.
  bool shadows_spilled = false;

 private:
  template <typename Contents>
  friend class StateTable;

  const uint64_t resident_;
  uint64_t last_use_ = 0;
};

// The in-memory keyed state of one shard: what an operator keeps for each key and window, and when
// each of those is next due. `Contents` must be constructible from a Pool&. Keys and window states
// do not move in memory until they are erased. Not thread-safe.
template <typename Contents>
class StateTable {
 public:
  class WindowState;

  using Windows = std::pmr::map<Window, WindowState>;

  class Key : public StateKey {
   public:
    Key(Pool& pool, uint64_t resident_key, std::string_view key_bytes)
        : StateKey(pool, resident_key, key_bytes), windows(&pool) {}

    // Add and erase windows only through the table.
    Windows windows;

   private:
    friend StateTable;

    // The window that this key is most likely to need next, or null.
    typename Windows::value_type* recent_ = nullptr;
  };

  // The contents for one key and window, with references to that key and window.
  class WindowState : public Contents {
   public:
    WindowState(Pool& pool, Key& key) : Contents(pool), key_(&key) {}

    Key& key() const { return *key_; }
    const Window& window() const { return *window_; }

    // Prefetches what erasing this state changes besides the state and its key: the tree links of
    // the key's most recent window.
    void prefetch_neighbour() const {
      if (key_->recent_ != nullptr) prefetch_links(key_->recent_);
    }

   private:
    friend StateTable;

    Key* key_;
    const Window* window_ = nullptr;
    // This state's position in each of the table's three heaps.
    uint32_t positions_[3] = {kNotInHeap, kNotInHeap, kNotInHeap};
  };

  explicit StateTable(SlabAllocator& allocator) : pool_(allocator) {}

  StateTable(const StateTable&) = delete;
  StateTable& operator=(const StateTable&) = delete;
  ~StateTable() {
    keys_.for_each([this](Key& key) { allocator().delete_object(&key); });
  }

  size_t key_count() const { return keys_.size(); }
  // live_bytes() is the memory in use, and held_bytes() also counts the pool's free blocks.
  size_t live_bytes() const { return pool_.live_bytes(); }
  size_t held_bytes() const { return pool_.held_bytes(); }

  // Calls `on_key`, which must not erase keys, for every key. A key, its window states and their
  // contents are three dependent loads, so each is prefetched a few keys after the one before.
  template <typename OnKey>
  void for_each_key(OnKey on_key) {
    constexpr size_t kLead = 4;
    std::array<Key*, 4 * kLead> ring{};
    size_t next = 0;
    const auto behind = [&](size_t steps) { return ring[(next - steps) % ring.size()]; };
    const auto push = [&](Key* key) {
      ring[++next % ring.size()] = key;
      if (key != nullptr) prefetch_object(key);
      for_likely_window_states(behind(kLead), [](const auto& entry) { prefetch_object(&entry); });
      if constexpr (requires(const Contents& contents) { contents.prefetch(); }) {
        for_likely_window_states(behind(2 * kLead),
                                 [](const auto& entry) { entry.second.prefetch(); });
      }
      if (Key* prefetched = behind(3 * kLead)) on_key(*prefetched);
    };
    keys_.for_each([&](Key& key) { push(&key); });
    for (size_t i = 0; i < 3 * kLead; ++i) push(nullptr);
  }

  // Prefetches for a loop that is at index `current` of `count` keys, whose resident keys
  // `resident_at` returns. Reaching a window state takes three dependent loads, so each is
  // prefetched a few keys after the one before.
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
      // The resident key identifies a short key, which saves reading the key's bytes.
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
    mark_dirty(*key);
    return *key;
  }

  // Returns the key's state for the window, and whether that state is new.
  std::pair<WindowState&, bool> find_or_add(Key& key, const Window& window) {
    if (key.recent_ != nullptr && key.recent_->first == window) return {key.recent_->second, false};
    const auto [state, is_new] = key.windows.try_emplace(window, pool_, key);
    state->second.window_ = &state->first;
    key.recent_ = &*state;
    return {state->second, is_new};
  }

  // Moves a state to another window, in which its key must have no state yet.
  void move(WindowState& state, const Window& window) {
    Key& key = state.key();
    auto node = key.windows.extract(state.window());
    node.key() = window;
    key.recent_ = &*key.windows.insert(std::move(node)).position;
  }

  // Erases a state but not its key, even if the key has no other state.
  void erase(WindowState& state) {
    schedule(state, {});
    Key& key = state.key();
    key.windows.erase(key.windows.find(state.window()));
    key.recent_ = key.windows.empty() ? nullptr : &*key.windows.rbegin();
  }

  void erase_if_empty(Key& key) {
    if (key.windows.empty() && !key.shadows_spilled) erase(key);
  }

  void erase(Key& key) {
    for (auto& [window, state] : key.windows) schedule(state, {});
    keys_.erase(key.resident_, key);
    allocator().delete_object(&key);
  }

  // Sets when a state is next due. The state's event-time timer already holds the watermark, so
  // `next_timers.hold` is recorded only if it is earlier than that timer. An empty NextTimers
  // unschedules the state.
  void schedule(WindowState& state, const NextTimers& next_timers) {
    by_event_time_.set(state, next_timers.event_time);
    by_processing_time_.set(state, next_timers.processing_time);
    by_hold_.set(state,
                 next_timers.hold < next_timers.event_time ? next_timers.hold : kMaxTimestamp);
  }

  // Returns what schedule() recorded, which has a hold only if that is before the event time.
  NextTimers scheduled(WindowState& state) const {
    return {by_event_time_.time_of(state), by_processing_time_.time_of(state),
            by_hold_.time_of(state)};
  }

  // Returns the state with the earliest recorded hold, or null if no state has one.
  const WindowState* earliest_holder() const {
    return by_hold_.earliest() < kMaxTimestamp ? &by_hold_.first() : nullptr;
  }

  // Returns the earliest state that is due by `clocks`, or null. States that are due in event time
  // come before those that are due in processing time.
  WindowState* next_due(Clocks clocks) {
    WindowState* const due = first_due(clocks);
    if (due != nullptr) mark_dirty(due->key());
    return due;
  }

  // Unschedules and returns up to `max_count` of the states that are due, earliest first.
  std::vector<WindowState*> take_due(Clocks clocks, size_t max_count) {
    std::vector<WindowState*> due;
    for (WindowState* state = nullptr;
         due.size() < max_count && (state = first_due(clocks)) != nullptr;) {
      schedule(*state, {});
      due.push_back(state);
    }
    // This is a separate loop so that the cache misses on the keys overlap.
    for (const WindowState* state : due) mark_dirty(state->key());
    return due;
  }

  NextTimers next_timers() const {
    return {by_event_time_.earliest(), by_processing_time_.earliest(),
            std::min(by_hold_.earliest(), by_event_time_.earliest())};
  }

  // A bit for each of the kDirtyRanges, set when find_or_add(), next_due() or take_due() returns a
  // key or state in that range. The table's user clears the bits.
  uint64_t dirty_ranges = 0;

 private:
  // A map's node has its links just before its entry.
  static void prefetch_links(const typename Windows::value_type* entry) {
    constexpr size_t kLinkBytes = 4 * sizeof(void*);
    prefetch_line(reinterpret_cast<const char*>(entry) - kLinkBytes);
    prefetch_line(entry);
  }

  // Calls `on_entry` for the key's first and most recent windows, which can be found without
  // another load. Few keys have more windows.
  template <typename OnEntry>
  static void for_likely_window_states(const Key* key, OnEntry on_entry) {
    if (key == nullptr || key->windows.empty()) return;
    on_entry(*key->windows.begin());
    if (key->windows.size() > 1 && key->recent_ != nullptr) on_entry(*key->recent_);
  }

  WindowState* first_due(Clocks clocks) const {
    if (by_event_time_.earliest() < clocks.watermark) return &by_event_time_.first();
    return by_processing_time_.earliest() < clocks.processing_time ? &by_processing_time_.first()
                                                                   : nullptr;
  }

  void mark_dirty(const Key& key) { dirty_ranges |= uint64_t{1} << dirty_range_of(key.resident()); }
  std::pmr::polymorphic_allocator<> allocator() { return &pool_; }

  template <size_t Index>
  static uint32_t& position(WindowState& state) {
    return state.positions_[Index];
  }

  Pool pool_;
  uint64_t uses_ = 0;
  KeyIndex<Key> keys_{&pool_};
  TimeHeap<WindowState, position<0>> by_event_time_{&pool_};
  TimeHeap<WindowState, position<1>> by_processing_time_{&pool_};
  TimeHeap<WindowState, position<2>> by_hold_{&pool_};
};

}  // namespace streambox
