#pragma once

#include <algorithm>
#include <optional>

#include "operators/keyed_state_snapshot.h"
#include "operators/shard_memory.h"
#include "state/chunk.h"
#include "state/cold_keys.h"
#include "state/state_table.h"

namespace streambox {

// A StateTable whose least recently used keys can go to disk. A key moves as a whole, but for its
// long logs, which go for good and are read from there. A key in the table hides any on disk.
//
// A task starts with admit() or load_due(), after which the table has all that it needs, and ends
// with end_task(). `Contents` has spill_values(), save() and restore(), as a ValueLog does.
//
// Not thread-safe; borrows the allocator and the area. May throw SpillError.
template <typename Contents>
class TieredStateTable final : public ShardMemory {
 public:
  using Table = StateTable<Contents>;

  TieredStateTable(SlabAllocator& allocator, const ShardSpilling& spilling)
      : allocator_(allocator), spilling_(spilling), table_(std::in_place, allocator) {
    if (spilling.area == nullptr) return;
    cold_.emplace(allocator, *spilling.area, policy().state_index_bytes / spilling.shards);
    // Once for the keys that a task loads, and once for what it adds to them.
    task_bytes_ = std::max<size_t>(policy().max_batch_bytes / 2 / spilling.threads, 1);
  }

  Table& operator*() { return *table_; }
  Table* operator->() { return &*table_; }
  const Table* operator->() const { return &*table_; }

  // How much memory a task may fill, and so how many rows or timers it may take.
  size_t task_bytes() const { return task_bytes_; }
  size_t max_rows() const { return std::max<size_t>(task_bytes_ / bytes_per_row_, 1); }

  // Returns as many of the first rows as there is room for, with their keys loaded.
  std::vector<Batch::RowRange> admit(std::span<const Batch::RowRange> row_ranges,
                                     const Windowing& windowing) {
    const size_t before = loaded_bytes();
    std::vector<Batch::RowRange> admitted;
    size_t rows = 0;
    const auto is_full = [&] { return loaded_bytes() - before > task_bytes_; };
    for (const Batch::RowRange& row_range : row_ranges) {
      // More rows of the first key add little state, and its trigger must see its bundle whole.
      const bool is_of_first_key = row_range.bundle_id != 0 &&
                                   row_range.rows.front().key == row_ranges[0].rows[0].key &&
                                   row_range.rows.back().key == row_ranges[0].rows[0].key;
      const size_t room = is_of_first_key ? SIZE_MAX : max_rows() - std::min(rows, max_rows());
      size_t count = leftovers_.empty() && !is_full() ? std::min(row_range.rows.size(), room) : 0;
      for (size_t i = 0; has_spilled() && i < count; ++i) {
        const KeyedRow& row = row_range.rows[i];
        if (!windowing.is_closed(row.window_max_timestamp, row_range.epoch)) load(row);
        if (is_full()) count = i + 1;
      }
      rows += count;
      if (count > 0)
        admitted.push_back({row_range.owner, row_range.rows.first(count), row_range.epoch});
      if (count < row_range.rows.size()) {
        leftovers_.push_back({row_range.owner, row_range.rows.subspan(count), row_range.epoch});
      }
    }
    bytes_at_start_ = table_->live_bytes();
    return admitted;
  }

  // Loads some of the keys that are due, unless the table has others to attend to first. A hold on
  // disk may be stale, so the earliest is loaded too, once the watermark has reached it.
  void load_due(Clocks clocks) {
    const size_t before = loaded_bytes();
    const size_t max_keys = table_->key_count() + std::min(max_rows(), kMaxDueKeys);
    const NextTimers here = table_->next_timers();
    NextTimers limits{clocks.watermark, std::min(clocks.processing_time, here.processing_time)};
    const auto on_key = [this](const ColdKey& key) {
      if (table_->find(key.resident, key.bytes) != nullptr) return;
      restore_window_states(table_->find_or_add(key.resident, key.bytes), key.window_states,
                            pinned_);
    };
    for (bool more = has_spilled() && here.event_time >= clocks.watermark; more;) {
      limits.hold = std::min(clocks.watermark, table_->next_timers().hold);
      more = cold_->take_some(limits, on_key) && loaded_bytes() - before < task_bytes_ &&
             table_->key_count() < max_keys;
    }
    bytes_at_start_ = table_->live_bytes();
  }

  // For rows at the end of those admitted, which the task did not get to.
  void give_back(std::span<const Batch::RowRange> row_ranges) {
    leftovers_.insert(leftovers_.begin(), row_ranges.begin(), row_ranges.end());
  }

  // A DoFn may write any amount for one row, so its window states' contents cannot wait for the
  // task's end.
  void shed_if_outgrown(std::span<typename Table::WindowState* const> window_states) {
    if (!cold_ || allocator_.used_bytes() <= policy().pressure_bytes ||
        table_->live_bytes() <= bytes_at_start_ + task_bytes_) {
      return;
    }
    for (auto* const window_state : window_states) window_state->spill_values(*spilling_.area);
    shed_bytes_ += task_bytes_;
    bytes_at_start_ = table_->live_bytes();
  }

  // Learns how much memory a row takes, which only the user's code knows. That includes
  // `lent_bytes`, which the task keeps until it has gone.
  void end_task(size_t rows, size_t lent_bytes = 0) {
    if (cold_) cold_->end_reading();
    if (rows == 0) return;
    const size_t growth = table_->live_bytes() - std::min(table_->live_bytes(), bytes_at_start_) +
                          std::exchange(shed_bytes_, 0) + lent_bytes;
    bytes_per_row_ = std::max({kWindowStateBytes, growth / rows, bytes_per_row_ / 2});
  }

  NextTimers next_timers() const {
    NextTimers next_timers = table_->next_timers();
    if (!has_spilled()) return next_timers;
    const NextTimers cold = cold_->next_timers();
    if (cold.hold < next_timers.hold)
      next_timers.event_time = std::min(next_timers.event_time, cold.hold);
    next_timers.include(cold);
    next_timers.hold = std::min(next_timers.hold, next_timers.event_time);
    return next_timers;
  }

  size_t spillable_bytes() const override {
    const size_t growth = table_->held_bytes() - std::min(table_->held_bytes(), bytes_after_spill_);
    return cold_ && growth >= policy().min_batch_bytes / spilling_.shards ? growth : 0;
  }

  void spill() override {
    const size_t kept_bytes = evict_coldest();
    if (kept_bytes <= policy().max_batch_bytes) repack();
    bytes_after_spill_ = table_->held_bytes();
  }

  bool has_spilled() const override { return cold_ && !cold_->empty(); }

  void snapshot_state(Snapshot& snapshot) override {
    std::shared_ptr<const PinnedChunks> pinned;
    for (size_t i = 0; cold_ && i < cold_->runs().size(); ++i) {
      const std::shared_ptr<ColdRun>& run = cold_->runs()[i];
      if (run->key_count() == 0 || snapshot.reuse(run->state_handle, run->keys())) continue;
      if (!pinned && pinned_.was_ever_used()) {
        pinned = std::make_shared<const PinnedChunks>(pinned_);
      }
      run->state_handle = snapshot.add(
          cold_frames<Contents>(allocator_, ColdRun::Frozen(run), pinned), run->keys());
    }
    std::string window_states;
    hot_handles_.snapshot_state(
        *table_,
        [&](Key& key, PinnedChunks& shared) {
          return save_key(key, window_states, shared).window_states;
        },
        allocator_, spilling_.area, snapshot);
  }

  void restore_state(uint64_t resident, std::string_view bytes, std::string_view window_states,
                     PinnedChunks& chunks) override {
    Key& key = table_->find_or_add(resident, bytes);
    while (!key.windows.empty()) table_->erase(key.windows.begin()->second);
    key.hides_older |= has_spilled();
    restore_window_states(key, window_states, chunks);
    for (const auto& [window, window_state] : key.windows) {
      if (can_restore && !can_restore(window_state))
        throw std::invalid_argument("a cell is of other rules");
    }
    table_->erase_if_empty(key);
  }

  std::vector<Batch::RowRange> take_leftovers() override { return std::exchange(leftovers_, {}); }

  // For contents that the operator could not safely take on trust.
  std::function<bool(const Contents&)> can_restore;

 private:
  using Key = typename Table::Key;

  // About what a key with one window state takes, besides its contents.
  static constexpr size_t kWindowStateBytes = 512;
  // Until a task has shown otherwise.
  static constexpr size_t kFirstBytesPerRow = size_t{32} << 10;
  static constexpr size_t kMaxDueKeys = 4096;

  struct Candidate {
    Key* key;
    uint64_t order;
    size_t bytes;
  };

  const SpillPolicy& policy() const { return spilling_.area->policy(); }

  // A log on disk counts too, since the task may copy it into a result.
  size_t loaded_bytes() const { return table_->live_bytes() + pinned_.taken_bytes(); }

  // A key that is nowhere is added, so that its other rows need no look-up.
  void load(const KeyedRow& row) {
    if (table_->find(row.key, row.row->key()) != nullptr) return;
    Key& key = table_->find_or_add(row.key, row.row->key());
    if (const std::optional<ColdKey> cold = cold_->find(row.key, key.bytes)) {
      key.hides_older = true;
      restore_window_states(key, cold->window_states, pinned_);
    }
  }

  ColdKey save_key(Key& key, std::string& window_states, PinnedChunks& pinned) {
    window_states.clear();
    NextTimers earliest;
    for (auto& [window, window_state] : key.windows) {
      const NextTimers next_timers = table_->scheduled(window_state);
      earliest.include(next_timers);
      window.save(window_states);
      next_timers.save(window_states);
      window_state.save(window_states, pinned);
    }
    return {key.resident(), key.bytes, earliest, window_states};
  }

  void restore_window_states(Key& key, std::string_view window_states, PinnedChunks& pinned) {
    for (ByteReader in(window_states); !in.at_end();) {
      auto& window_state = table_->find_or_add(key, Window::restore(in)).first;
      table_->schedule(window_state, NextTimers::restore(in));
      window_state.restore(in, pinned);
    }
  }

  // Returns about how much memory the other keys take.
  size_t evict_coldest() {
    const size_t wanted_bytes = std::min(table_->live_bytes(), 2 * policy().max_batch_bytes) / 4;
    SlabArray<Candidate> keys = shed_all();
    std::ranges::sort(keys, std::greater(), &Candidate::order);
    // Without the earliest hold, load_due() would only fetch it back.
    const auto* const holding = table_->window_state_with_earliest_hold();
    const Key* const holder = holding != nullptr ? &holding->key() : nullptr;
    size_t kept_bytes = 0;
    size_t count = 0;
    for (const Candidate candidate : keys) {
      Key& key = *candidate.key;
      const bool is_too_large_to_move = candidate.bytes > policy().max_key_bytes;
      if (!key.windows.empty() &&
          (kept_bytes < wanted_bytes || is_too_large_to_move || &key == holder)) {
        kept_bytes += candidate.bytes;
      } else {
        keys[count++] = {&key, key.resident()};
      }
    }
    keys.truncate(count);
    std::ranges::sort(keys, [](const Candidate& a, const Candidate& b) {
      return a.order != b.order ? a.order < b.order : a.key->bytes < b.key->bytes;
    });
    std::string window_states;
    cold_->write(count, [&](size_t i) { return save_key(*keys[i].key, window_states, pinned_); });
    for (const Candidate& candidate : keys) table_->erase(*candidate.key);
    return kept_bytes;
  }

  // Each key, with when it was last used as its order.
  SlabArray<Candidate> shed_all() {
    SlabArray<Candidate> keys(allocator_, table_->key_count());
    Candidate* next = keys.data();
    table_->for_each_key([&](Key& key) {
      size_t bytes = key.bytes.size();
      for (auto& [window, window_state] : key.windows)
        bytes += kWindowStateBytes + window_state.spill_values(*spilling_.area);
      *next++ = {&key, key.last_use(), bytes};
    });
    return keys;
  }

  // A pool gives memory back only as a whole, so the keys move to a new table.
  void repack() {
    std::vector<Key*> keys;
    table_->for_each_key([&](Key& key) { keys.push_back(&key); });
    std::ranges::sort(keys, {}, &Key::last_use);
    Pool pool(allocator_);
    std::pmr::vector<std::pmr::string> saved(&pool);
    std::string window_states;
    for (Key* key : keys) {
      std::string header;
      put_number(header, key->resident());
      put_short_sized(header, key->bytes);
      put_number(header, key->hides_older);
      saved.emplace_back(header).append(save_key(*key, window_states, pinned_).window_states);
    }
    const uint64_t touched = table_->touched_ranges;
    table_.emplace(allocator_);
    for (const std::string_view bytes : saved) {
      ByteReader in(bytes);
      const auto resident = in.number<uint64_t>();
      Key& key = table_->find_or_add(resident, in.short_sized());
      key.hides_older = in.number<bool>();
      restore_window_states(key, in.rest(), pinned_);
    }
    table_->touched_ranges = touched;
  }

  SlabAllocator& allocator_;
  const ShardSpilling spilling_;
  // Never empty.
  std::optional<Table> table_;
  std::optional<ColdKeys> cold_;
  PinnedChunks pinned_;
  HotStateHandles hot_handles_;
  std::vector<Batch::RowRange> leftovers_;

  size_t task_bytes_ = SIZE_MAX;
  size_t bytes_per_row_ = kFirstBytesPerRow;
  size_t bytes_at_start_ = 0;
  size_t shed_bytes_ = 0;
  size_t bytes_after_spill_ = 0;
};

}  // namespace streambox
