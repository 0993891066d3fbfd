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
#include "window/next_timers.h"

namespace streambox {

// A table notes which of this many even ranges of resident keys have changed.
inline constexpr size_t kTouchRanges = 64;
constexpr size_t touch_range(uint64_t resident) {
  return resident / (UINT64_MAX / kTouchRanges + 1);
}

// What an operator keeps for each key and window of a shard, and when each needs attention.
// `Contents` is made from a Pool&. Keys and window states stay where they are until they are
// erased. Not thread-safe.
template <typename Contents>
class StateTable {
 public:
  class WindowState;

  using Windows = std::pmr::map<Window, WindowState>;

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
    // If so it is kept even without window states, or an older version of it elsewhere would count
    // again.
    bool hides_older = false;

   private:
    friend StateTable;

    const uint64_t resident_;
    uint64_t last_use_ = 0;
    // The window state that it is most likely to need next, or null.
    typename Windows::value_type* recent_ = nullptr;
  };

  class WindowState : public Contents {
   public:
    WindowState(Pool& pool, Key& key) : Contents(pool), key_(&key) {}

    Key& key() const { return *key_; }
    const Window& window() const { return *window_; }

    // Asks for what erasing it changes besides itself and its key: the key's latest window state's
    // links.
    void prefetch_neighbour() const {
      if (key_->recent_ != nullptr) prefetch_links(key_->recent_);
    }

   private:
    friend StateTable;

    Key* key_;
    const Window* window_ = nullptr;
    uint32_t positions_[3] = {kNotInHeap, kNotInHeap, kNotInHeap};
  };

  explicit StateTable(SlabAllocator& allocator) : pool_(allocator) {}

  StateTable(const StateTable&) = delete;
  StateTable& operator=(const StateTable&) = delete;
  ~StateTable() {
    keys_.for_each([this](Key& key) { allocator().delete_object(&key); });
  }

  size_t key_count() const { return keys_.size(); }
  size_t live_bytes() const { return pool_.live_bytes(); }
  size_t held_bytes() const { return pool_.held_bytes(); }

  // A key, its window states and their contents are three dependent loads, so each is asked for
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
      for_likely_window_states(behind(kLead), [](const auto& entry) { prefetch_object(&entry); });
      if constexpr (requires(const Contents& contents) { contents.prefetch(); }) {
        for_likely_window_states(behind(2 * kLead),
                                 [](const auto& entry) { entry.second.prefetch(); });
      }
      if (Key* due = behind(3 * kLead)) on_key(*due);
    };
    keys_.for_each([&](Key& key) { push(&key); });
    for (size_t i = 0; i < 3 * kLead; ++i) push(nullptr);
  }

  // For a caller that is at `current` of `count` keys, whose resident keys `resident_at` gives.
  // Reaching a window state takes three dependent loads, so each is asked for a few keys after the
  // last.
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

  // Also returns whether the window state is new.
  std::pair<WindowState&, bool> find_or_add(Key& key, const Window& window) {
    if (key.recent_ != nullptr && key.recent_->first == window) return {key.recent_->second, false};
    const auto [window_state, is_new] = key.windows.try_emplace(window, pool_, key);
    window_state->second.window_ = &window_state->first;
    key.recent_ = &*window_state;
    return {window_state->second, is_new};
  }

  // The window state's key must have no other in `window`.
  void move(WindowState& window_state, const Window& window) {
    Key& key = window_state.key();
    auto node = key.windows.extract(window_state.window());
    node.key() = window;
    key.recent_ = &*key.windows.insert(std::move(node)).position;
  }

  // Leaves the key, even if it has no other window state.
  void erase(WindowState& window_state) {
    schedule(window_state, {});
    Key& key = window_state.key();
    key.windows.erase(key.windows.find(window_state.window()));
    key.recent_ = key.windows.empty() ? nullptr : &*key.windows.rbegin();
  }

  void erase_if_empty(Key& key) {
    if (key.windows.empty() && !key.hides_older) erase(key);
  }

  void erase(Key& key) {
    for (auto& [window, window_state] : key.windows) schedule(window_state, {});
    keys_.erase(key.resident_, key);
    allocator().delete_object(&key);
  }

  // A window state's event time holds the watermark too, so most need no other hold.
  void schedule(WindowState& window_state, const NextTimers& next_timers) {
    by_event_time_.set(window_state, next_timers.event_time);
    by_processing_time_.set(window_state, next_timers.processing_time);
    by_hold_.set(window_state,
                 next_timers.hold < next_timers.event_time ? next_timers.hold : kMaxTimestamp);
  }

  // With no hold unless it is before the event time.
  NextTimers scheduled(WindowState& window_state) const {
    return {by_event_time_.time_of(window_state), by_processing_time_.time_of(window_state),
            by_hold_.time_of(window_state)};
  }

  // Of such holds; or null.
  const WindowState* window_state_with_earliest_hold() const {
    return by_hold_.earliest() < kMaxTimestamp ? &by_hold_.first() : nullptr;
  }

  // A window state whose next timers is due, earliest first; or null.
  WindowState* next_due(Clocks clocks) {
    WindowState* const due = first_due(clocks);
    if (due != nullptr) touch(due->key());
    return due;
  }

  // Unschedules and returns up to `most` of them.
  std::vector<WindowState*> take_due(Clocks clocks, size_t most) {
    std::vector<WindowState*> due;
    for (WindowState* window_state = nullptr;
         due.size() < most && (window_state = first_due(clocks)) != nullptr;) {
      schedule(*window_state, {});
      due.push_back(window_state);
    }
    // In a loop of its own, the keys' cache misses overlap.
    for (const WindowState* window_state : due) touch(window_state->key());
    return due;
  }

  NextTimers next_timers() const {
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

  void touch(const Key& key) { touched_ranges |= uint64_t{1} << touch_range(key.resident()); }
  std::pmr::polymorphic_allocator<> allocator() { return &pool_; }

  template <size_t Index>
  static uint32_t& position(WindowState& window_state) {
    return window_state.positions_[Index];
  }

  Pool pool_;
  uint64_t uses_ = 0;
  KeyIndex<Key> keys_{&pool_};
  TimeHeap<WindowState, position<0>> by_event_time_{&pool_};
  TimeHeap<WindowState, position<1>> by_processing_time_{&pool_};
  TimeHeap<WindowState, position<2>> by_hold_{&pool_};
};

}  // namespace streambox
