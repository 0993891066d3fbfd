#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "kpa/kpa.h"
#include "record/bundle_writer.h"
#include "record/resident_key.h"
#include "snapshot/snapshot.h"

namespace streambox {

// Early aggregation: folds rows into one partial result a key before they would be sorted. It
// copies what it needs, so the rows' bundles can go. Used by one task at a time.
class AggregateTable {
 public:
  virtual ~AggregateTable() = default;

  // The KPA's keys must be of Column::kKey.
  virtual void add(KpaView entries) = 0;

  // Rows that are only folded need no KPA: their keys are made a few at a time, on the stack.
  void add_rows(std::span<const Row> rows) {
    std::array<KeyPointer, 512> entries;
    while (!rows.empty()) {
      const size_t count = std::min(rows.size(), entries.size());
      for (size_t i = 0; i < count; ++i) entries[i] = {resident_key(rows[i]), &rows[i]};
      add(KpaView(entries.data(), count));
      rows = rows.subspan(count);
    }
  }

  // Writes a row for each key, with its partial result as the value.
  virtual void write_partials(BundleWriter& out) const = 0;

  virtual size_t rows_added() const = 0;
  virtual size_t key_count() const = 0;
  virtual size_t held_bytes() const = 0;
  // The room that write_partials needs in a bundle.
  virtual size_t partial_bytes() const = 0;

  // Its state handle in the last snapshot, if it has not changed since.
  StateHandleId state_handle = 0;
};

// Folds an aggregate whose state is in the table's slot.
template <typename Fn>
struct SlotFolder {
  using State = typename Fn::State;

  static State start(const Row& row) { return Fn::lift(row); }
  static void add(State& state, const Row& row) { state = Fn::merge(state, Fn::lift(row)); }
  static std::string_view partial(const State& state) { return bytes_of(state); }
  static size_t max_partial_bytes() { return sizeof(State); }
  // Besides the slots.
  static size_t held_bytes() { return 0; }
};

// Open addressing with linear probing, at most half full.
template <typename Folder>
class HashAggregateTable final : public AggregateTable {
 public:
  explicit HashAggregateTable(SlabAllocator& allocator, Folder folder = {})
      : allocator_(allocator), folder_(std::move(folder)) {
    resize(kMinSlots);
  }

  void add(KpaView entries) override {
    rows_added_ += entries.size();
    if (is_small_and_busy() && key_count_ > slots_.size() / kSparseSlotsPerKey) {
      resize(4 * slots_.size());
    }
    while (!entries.empty()) {
      if (key_count_ >= slots_.size() / 2) {
        resize(slots_.size() * (slots_.size() < kQuadrupleBelowSlots ? 4 : 2));
      }
      entries = entries.subspan(add_until_half_full(entries));
    }
  }

  void write_partials(BundleWriter& out) const override {
    for (const Slot& slot : slots_) {
      if (!slot.is_empty()) out.append(0, slot.key(), folder_.partial(slot.state));
    }
  }

  size_t rows_added() const override { return rows_added_; }
  size_t key_count() const override { return key_count_; }
  size_t held_bytes() const override {
    return slots_.size() * sizeof(Slot) + long_key_bytes_ + folder_.held_bytes();
  }
  size_t partial_bytes() const override {
    return key_count_ * BundleWriter::row_bytes(0, folder_.max_partial_bytes()) + long_key_bytes_;
  }

 private:
  using State = typename Folder::State;

  static constexpr size_t kMinSlots = 16;
  static constexpr size_t kQuadrupleBelowSlots = size_t{1} << 18;
  static constexpr size_t kMaxSlotsMadeSparse = 1024;
  static constexpr size_t kSparseSlotsPerKey = 16;
  static constexpr size_t kBusyRowsPerSlot = 64;
  static constexpr size_t kPrefetchDistance = 16;
  static constexpr size_t kLargestKeyChunkBytes = size_t{1} << 20;

  struct Slot {
    // An inline key, or a long key's hash.
    uint64_t word;
    // 0 if empty; 1 + the size of an inline key; or the address of a long key's size and bytes.
    uintptr_t tag;
    State state;

    bool is_empty() const { return tag == 0; }
    bool is_long() const { return tag > 1 + Row::kInlineBytes; }
    uint64_t resident() const { return is_long() ? word : scramble(word); }
    std::string_view key() const {
      if (!is_long()) return {reinterpret_cast<const char*>(&word), tag - 1};
      const char* stored = reinterpret_cast<const char*>(tag);  // NOLINT(performance-no-int-to-ptr)
      uint32_t size = 0;
      std::memcpy(&size, stored, sizeof size);
      return {stored + sizeof size, size};
    }
  };

  // A collision costs a mispredicted branch, which is most of the cost in a table that stays in
  // cache.
  bool is_small_and_busy() const {
    return slots_.size() <= kMaxSlotsMadeSparse && rows_added_ > kBusyRowsPerSlot * slots_.size();
  }

  // Returns how many entries it took.
  size_t add_until_half_full(KpaView entries) {
    Slot* const slots = slots_.data();
    const size_t mask = slots_.size() - 1;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i + kPrefetchDistance < entries.size()) {
        __builtin_prefetch(&slots[entries[i + kPrefetchDistance].key & mask], 1);
      }
      const Row& row = *entries[i].row;
      Slot& slot = probe(slots, mask, entries[i]);
      if (!slot.is_empty()) [[likely]] {
        folder_.add(slot.state, row);
        continue;
      }
      const State state = folder_.start(row);
      slot = row.has_inline_key() ? Slot{row.key_word, 1 + row.key_size_code(), state}
                                  : Slot{entries[i].key, keep(row.key()), state};
      if (++key_count_ > mask / 2) return i + 1;
    }
    return entries.size();
  }

  // The entry's slot, or the empty one where it belongs.
  static Slot& probe(Slot* slots, size_t mask, const KeyPointer& entry) {
    const Row& row = *entry.row;
    size_t index = entry.key & mask;
    if (row.has_inline_key()) {
      const uintptr_t tag = 1 + row.key_size_code();
      while ((slots[index].word != row.key_word || slots[index].tag != tag) &&
             !slots[index].is_empty()) {
        index = (index + 1) & mask;
      }
    } else {
      while ((slots[index].word != entry.key || !slots[index].is_long() ||
              slots[index].key() != row.key()) &&
             !slots[index].is_empty()) {
        index = (index + 1) & mask;
      }
    }
    return slots[index];
  }

  uintptr_t keep(std::string_view key) {
    const auto size = static_cast<uint32_t>(key.size());
    const size_t needed = sizeof size + size;
    if (key_chunks_.empty() || chunk_used_ + needed > key_chunks_.back().size()) {
      key_chunks_.push_back(
          allocator_.allocate(std::max(needed, std::min(long_key_bytes_, kLargestKeyChunkBytes)),
                              Structure::kHashTables));
      chunk_used_ = 0;
    }
    std::byte* stored = key_chunks_.back().data() + chunk_used_;
    std::memcpy(stored, &size, sizeof size);
    std::memcpy(stored + sizeof size, key.data(), size);
    chunk_used_ += needed;
    long_key_bytes_ += needed;
    return reinterpret_cast<uintptr_t>(stored);
  }

  void resize(size_t slot_count) {
    SlabArray<Slot> larger(allocator_, slot_count, Structure::kHashTables);
    std::memset(larger.data(), 0, slot_count * sizeof(Slot));
    for (const Slot& slot : slots_) {
      if (slot.is_empty()) continue;
      size_t index = slot.resident() & (slot_count - 1);
      while (!larger[index].is_empty()) index = (index + 1) & (slot_count - 1);
      larger[index] = slot;
    }
    slots_ = std::move(larger);
  }

  SlabAllocator& allocator_;
  Folder folder_;
  SlabArray<Slot> slots_;
  std::vector<Slab> key_chunks_;
  size_t chunk_used_ = 0;
  size_t long_key_bytes_ = 0;
  size_t key_count_ = 0;
  size_t rows_added_ = 0;
};

}  // namespace streambox
