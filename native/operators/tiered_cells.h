#pragma once

#include <algorithm>
#include <optional>

#include "operators/frozen_cells.h"
#include "operators/shard_memory.h"
#include "state/cell_table.h"
#include "state/chunk.h"
#include "state/cold_keys.h"

namespace streambox {

// A CellTable whose least recently used keys can go to disk. A key moves as a whole, but for its
// long logs, which go for good and are read from there. A key in the table hides any on disk.
//
// A task starts with admit() or load_due(), after which the table has all that it needs, and ends
// with end_task(). `Contents` has shed(), save() and restore(), as a ValueLog does.
//
// Not thread-safe; borrows the allocator and the area. May throw SpillError.
template <typename Contents>
class TieredCells final : public ShardMemory {
 public:
  using Table = CellTable<Contents>;

  TieredCells(SlabAllocator& allocator, const ShardSpilling& spilling)
      : allocator_(allocator), spilling_(spilling), table_(std::in_place, allocator) {
    if (spilling.area == nullptr) return;
    cold_.emplace(allocator, *spilling.area, policy().state_index_bytes / spilling.shards);
    // Once for the keys that a task loads, and once for what it adds to them.
    task_bytes_ = std::max<size_t>(policy().most_batch_bytes / 2 / spilling.threads, 1);
  }

  Table& operator*() { return *table_; }
  Table* operator->() { return &*table_; }
  const Table* operator->() const { return &*table_; }

  // How much memory a task may fill, and so how many rows or timers it may take.
  size_t task_bytes() const { return task_bytes_; }
  size_t most_rows() const { return std::max<size_t>(task_bytes_ / bytes_per_row_, 1); }

  // Returns as many of the first rows as there is room for, with their keys loaded.
  std::vector<Batch::Piece> admit(std::span<const Batch::Piece> pieces,
                                  const Windowing& windowing) {
    const size_t before = loaded_bytes();
    std::vector<Batch::Piece> admitted;
    size_t rows = 0;
    const auto is_full = [&] { return loaded_bytes() - before > task_bytes_; };
    for (const Batch::Piece& piece : pieces) {
      // More rows of the first key add little state, and its trigger must see its bundle whole.
      const bool is_of_first_key = piece.bundle_id != 0 &&
                                   piece.rows.front().key == pieces[0].rows[0].key &&
                                   piece.rows.back().key == pieces[0].rows[0].key;
      const size_t room = is_of_first_key ? SIZE_MAX : most_rows() - std::min(rows, most_rows());
      size_t count = leftovers_.empty() && !is_full() ? std::min(piece.rows.size(), room) : 0;
      for (size_t i = 0; has_spilled() && i < count; ++i) {
        const KeyedRow& row = piece.rows[i];
        if (!windowing.is_closed(row.window_max_timestamp, piece.epoch)) load(row);
        if (is_full()) count = i + 1;
      }
      rows += count;
      if (count > 0) admitted.push_back({piece.owner, piece.rows.first(count), piece.epoch});
      if (count < piece.rows.size()) {
        leftovers_.push_back({piece.owner, piece.rows.subspan(count), piece.epoch});
      }
    }
    bytes_at_start_ = table_->live_bytes();
    return admitted;
  }

  // Loads some of the keys that are due, unless the table has others to attend to first. A hold on
  // disk may be stale, so the earliest is loaded too, once the watermark has reached it.
  void load_due(Clocks clocks) {
    const size_t before = loaded_bytes();
    const size_t most_keys = table_->key_count() + std::min(most_rows(), kMostDueKeys);
    const Outlook here = table_->outlook();
    Outlook limits{clocks.watermark, std::min(clocks.processing_time, here.processing_time)};
    const auto on_key = [this](const ColdKey& key) {
      if (table_->find(key.resident, key.bytes) != nullptr) return;
      restore_cells(table_->find_or_add(key.resident, key.bytes), key.cells, parked_);
    };
    for (bool more = has_spilled() && here.event_time >= clocks.watermark; more;) {
      limits.hold = std::min(clocks.watermark, table_->outlook().hold);
      more = cold_->take_some(limits, on_key) && loaded_bytes() - before < task_bytes_ &&
             table_->key_count() < most_keys;
    }
    bytes_at_start_ = table_->live_bytes();
  }

  // For rows at the end of those admitted, which the task did not get to.
  void give_back(std::span<const Batch::Piece> pieces) {
    leftovers_.insert(leftovers_.begin(), pieces.begin(), pieces.end());
  }

  // A DoFn may write any amount for one row, so its cells' contents cannot wait for the task's end.
  void shed_if_outgrown(std::span<typename Table::Cell* const> cells) {
    if (!cold_ || allocator_.used_bytes() <= policy().pressure_bytes ||
        table_->live_bytes() <= bytes_at_start_ + task_bytes_) {
      return;
    }
    for (auto* const cell : cells) cell->shed(*spilling_.area);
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
    bytes_per_row_ = std::max({kCellBytes, growth / rows, bytes_per_row_ / 2});
  }

  Outlook outlook() const {
    Outlook outlook = table_->outlook();
    if (!has_spilled()) return outlook;
    const Outlook cold = cold_->outlook();
    if (cold.hold < outlook.hold) outlook.event_time = std::min(outlook.event_time, cold.hold);
    outlook.include(cold);
    outlook.hold = std::min(outlook.hold, outlook.event_time);
    return outlook;
  }

  size_t spillable_bytes() const override {
    const size_t growth = table_->held_bytes() - std::min(table_->held_bytes(), bytes_after_spill_);
    return cold_ && growth >= policy().least_batch_bytes / spilling_.shards ? growth : 0;
  }

  void spill() override {
    const size_t kept_bytes = evict_coldest();
    if (kept_bytes <= policy().most_batch_bytes) repack();
    bytes_after_spill_ = table_->held_bytes();
  }

  bool has_spilled() const override { return cold_ && !cold_->empty(); }

  void freeze(Snapshot& snapshot) override {
    std::shared_ptr<const ParkedChunks> parked;
    for (size_t i = 0; cold_ && i < cold_->runs().size(); ++i) {
      const std::shared_ptr<ColdRun>& run = cold_->runs()[i];
      if (run->key_count() == 0 || snapshot.reuse(run->piece, run->keys())) continue;
      if (!parked && parked_.was_ever_used()) {
        parked = std::make_shared<const ParkedChunks>(parked_);
      }
      run->piece = snapshot.add(cold_frames<Contents>(allocator_, ColdRun::Frozen(run), parked),
                                run->keys());
    }
    std::string cells;
    hot_pieces_.freeze(
        *table_, [&](Key& key, ParkedChunks& shared) { return save_key(key, cells, shared).cells; },
        allocator_, spilling_.area, snapshot);
  }

  void thaw(uint64_t resident, std::string_view bytes, std::string_view cells,
            ParkedChunks& chunks) override {
    Key& key = table_->find_or_add(resident, bytes);
    while (!key.windows.empty()) table_->erase(key.windows.begin()->second);
    key.hides_older |= has_spilled();
    restore_cells(key, cells, chunks);
    for (const auto& [window, cell] : key.windows) {
      if (can_thaw && !can_thaw(cell)) throw std::invalid_argument("a cell is of other rules");
    }
    table_->erase_if_empty(key);
  }

  std::vector<Batch::Piece> take_leftovers() override { return std::exchange(leftovers_, {}); }

  // For contents that the operator could not safely take on trust.
  std::function<bool(const Contents&)> can_thaw;

 private:
  using Key = typename Table::Key;

  // About what a key with one cell takes, besides its contents.
  static constexpr size_t kCellBytes = 512;
  // Until a task has shown otherwise.
  static constexpr size_t kFirstBytesPerRow = size_t{32} << 10;
  static constexpr size_t kMostDueKeys = 4096;

  struct Candidate {
    Key* key;
    uint64_t order;
    size_t bytes;
  };

  const SpillPolicy& policy() const { return spilling_.area->policy(); }

  // A log on disk counts too, since the task may copy it into a result.
  size_t loaded_bytes() const { return table_->live_bytes() + parked_.taken_bytes(); }

  // A key that is nowhere is added, so that its other rows need no look-up.
  void load(const KeyedRow& row) {
    if (table_->find(row.key, row.row->key()) != nullptr) return;
    Key& key = table_->find_or_add(row.key, row.row->key());
    if (const std::optional<ColdKey> cold = cold_->find(row.key, key.bytes)) {
      key.hides_older = true;
      restore_cells(key, cold->cells, parked_);
    }
  }

  ColdKey save_key(Key& key, std::string& cells, ParkedChunks& parked) {
    cells.clear();
    Outlook earliest;
    for (auto& [window, cell] : key.windows) {
      const Outlook outlook = table_->scheduled(cell);
      earliest.include(outlook);
      window.save(cells);
      outlook.save(cells);
      cell.save(cells, parked);
    }
    return {key.resident(), key.bytes, earliest, cells};
  }

  void restore_cells(Key& key, std::string_view cells, ParkedChunks& parked) {
    for (ByteReader in(cells); !in.at_end();) {
      auto& cell = table_->find_or_add(key, Window::restore(in)).first;
      table_->schedule(cell, Outlook::restore(in));
      cell.restore(in, parked);
    }
  }

  // Returns about how much memory the other keys take.
  size_t evict_coldest() {
    const size_t wanted_bytes = std::min(table_->live_bytes(), 2 * policy().most_batch_bytes) / 4;
    SlabArray<Candidate> keys = shed_all();
    std::ranges::sort(keys, std::greater(), &Candidate::order);
    // Without the earliest hold, load_due() would only fetch it back.
    const auto* const holding = table_->cell_with_earliest_hold();
    const Key* const holder = holding != nullptr ? &holding->key() : nullptr;
    size_t kept_bytes = 0;
    size_t count = 0;
    for (const Candidate candidate : keys) {
      Key& key = *candidate.key;
      const bool is_too_large_to_move = candidate.bytes > policy().most_key_bytes;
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
    std::string cells;
    cold_->write(count, [&](size_t i) { return save_key(*keys[i].key, cells, parked_); });
    for (const Candidate& candidate : keys) table_->erase(*candidate.key);
    return kept_bytes;
  }

  // Each key, with when it was last used as its order.
  SlabArray<Candidate> shed_all() {
    SlabArray<Candidate> keys(allocator_, table_->key_count());
    Candidate* next = keys.data();
    table_->for_each_key([&](Key& key) {
      size_t bytes = key.bytes.size();
      for (auto& [window, cell] : key.windows) bytes += kCellBytes + cell.shed(*spilling_.area);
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
    std::string cells;
    for (Key* key : keys) {
      std::string header;
      put_number(header, key->resident());
      put_short_sized(header, key->bytes);
      put_number(header, key->hides_older);
      saved.emplace_back(header).append(save_key(*key, cells, parked_).cells);
    }
    const uint64_t touched = table_->touched_ranges;
    table_.emplace(allocator_);
    for (const std::string_view bytes : saved) {
      ByteReader in(bytes);
      const auto resident = in.number<uint64_t>();
      Key& key = table_->find_or_add(resident, in.short_sized());
      key.hides_older = in.number<bool>();
      restore_cells(key, in.rest(), parked_);
    }
    table_->touched_ranges = touched;
  }

  SlabAllocator& allocator_;
  const ShardSpilling spilling_;
  // Never empty.
  std::optional<Table> table_;
  std::optional<ColdKeys> cold_;
  ParkedChunks parked_;
  HotPieces hot_pieces_;
  std::vector<Batch::Piece> leftovers_;

  size_t task_bytes_ = SIZE_MAX;
  size_t bytes_per_row_ = kFirstBytesPerRow;
  size_t bytes_at_start_ = 0;
  size_t shed_bytes_ = 0;
  size_t bytes_after_spill_ = 0;
};

}  // namespace streambox
