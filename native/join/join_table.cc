#include "join/join_table.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "join/span_cursor.h"
#include "memory/slab_array.h"
#include "operators/resident_key_filter.h"
#include "operators/time_sorter.h"
#include "record/resident_key.h"
#include "state/chunk.h"

namespace streambox {
namespace {

constexpr size_t kProbeSide = 0;
constexpr size_t kBuildSide = 1;

// Splits the build side's rows, each of which is a key and then the side's fields.
class BuildRowSplitter {
 public:
  explicit BuildRowSplitter(const JoinSpec& spec)
      : keys_(spec.key), fields_(spec.sides.at(kBuildSide).fields) {}

  // Calls visit(key, row) for each of `count` rows. The row starts with the key.
  template <typename Visit>
  void for_each(std::string_view bytes, uint32_t count, Visit visit) const {
    ByteReader in(bytes);
    for (; count > 0; --count) {
      const std::string_view before = in.rest();
      const std::string_view key = keys_.take(in);
      fields_.take(in);
      visit(key, in.since(before));
    }
    if (!in.at_end()) throw std::invalid_argument("a page is longer than its rows");
  }

 private:
  const RowSplitter keys_;
  const RowSplitter fields_;
};

// A Search looks up the keys of one reader's rows in a table. start(rows) begins on the next of
// those, and is given the rest of its span. next_match() then returns the fields of each matching
// row, and at last null. Those are valid until the arena is reset.
template <typename Search>
class ProbeReader final : public JoinReader {
 public:
  ProbeReader(Search search, const JoinSpec& spec, std::vector<BundleSlice> rows,
              SlabAllocator& allocator)
      : batch_(spec, allocator),
        key_splitter_(spec.key),
        row_splitter_(spec.sides.at(kProbeSide).fields),
        keeps_unmatched_(spec.sides.at(kBuildSide).is_optional),
        input_(std::move(rows)),
        matches_(allocator),
        search_(std::move(search)) {}

  ColumnBatch* next() override {
    while (input_.find_rows()) {
      batch_.reset(input_.span());
      matches_.reset();
      while (has_room() && !input_.rows.empty()) join_first_row();
      if (batch_.size() > 0) return &batch_;
    }
    return nullptr;
  }

 private:
  static constexpr size_t kMaxCopiedMatchBytes = size_t{256} << 10;

  bool has_room() const {
    return !batch_.is_full() &&
           (batch_.size() == 0 || matches_.used_bytes() < kMaxCopiedMatchBytes);
  }

  // Adds the row's results while there is room, and removes the row once it has no more.
  void join_first_row() {
    const Row& row = input_.rows.front();
    if (!std::exchange(is_searching_, true)) {
      key_splitter_.checked(row.key());
      row_splitter_.checked(row.value());
      search_.start(input_.rows);
      has_matched_ = false;
    }
    const auto add = [&](const char* match) {
      const size_t result = batch_.add(row.timestamp(), row.key().data());
      batch_.set_row(kProbeSide, result, row.value().data());
      batch_.set_row(kBuildSide, result, match);
    };
    while (const char* match = search_.next_match(row.key(), matches_)) {
      add(match);
      has_matched_ = true;
      if (!has_room()) return;
    }
    if (!has_matched_ && keeps_unmatched_) add(nullptr);
    is_searching_ = false;
    input_.rows = input_.rows.subspan(1);
  }

  JoinBatch batch_;
  const RowSplitter key_splitter_;
  const RowSplitter row_splitter_;
  const bool keeps_unmatched_;
  SpanCursor input_;
  ScratchArena matches_;
  Search search_;

  // These describe the first row that is left.
  bool is_searching_ = false;
  bool has_matched_ = false;
};

// A hash table whose entries lie in one array in order of bucket, so a key's rows are together.
class MemoryTable final : public JoinTable {
 public:
  struct Entry {
    const char* row;
    uint32_t low_hash;
    uint32_t key_bytes;
  };

  static constexpr size_t kMaxRows = UINT32_MAX;
  static constexpr size_t kIndexBytesPerRow = sizeof(Entry) + sizeof(uint32_t);

  MemoryTable(const JoinSpec& spec, std::vector<Chunk> chunks, size_t rows,
              SlabAllocator& allocator)
      : spec_(spec),
        allocator_(allocator),
        chunks_(std::move(chunks)),
        bucket_count_(std::max<size_t>(rows, 1)),
        bucket_starts_(allocator, bucket_count_ + 1, Structure::kHashTables),
        entries_(allocator, rows, Structure::kHashTables) {
    if (rows > kMaxRows) throw std::length_error("a join's side input has too many rows");
    const BuildRowSplitter splitter(spec);
    const auto for_each_key = [&](auto visit) {
      for (const Chunk& chunk : chunks_) {
        splitter.for_each(chunk.bytes(), chunk.count(),
                          [&](std::string_view key, std::string_view) { visit(key); });
      }
    };
    // This is a counting sort. Each bucket's number is first its size, then its end, and at last
    // its start.
    std::ranges::fill(bucket_starts_, 0);
    for_each_key([&](std::string_view key) { ++bucket_starts_[bucket_of(resident_key(key))]; });
    std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
    for_each_key([&](std::string_view key) {
      const uint64_t hash = resident_key(key);
      entries_[--bucket_starts_[bucket_of(hash)]] = {key.data(), static_cast<uint32_t>(hash),
                                                     static_cast<uint32_t>(key.size())};
    });
  }

  std::unique_ptr<JoinReader> probe(std::vector<BundleSlice> rows,
                                    size_t /*look_ahead_bytes*/) const override {
    return std::make_unique<ProbeReader<Search>>(Search(*this), spec_, std::move(rows), allocator_);
  }

 private:
  class Search {
   public:
    explicit Search(const MemoryTable& table) : table_(table) {}

    void start(std::span<const Row> rows) {
      if (next_hash_ == hash_count_) hash_ahead(rows);
      const uint64_t hash = hashes_[next_hash_++];
      const size_t bucket = table_.bucket_of(hash);
      next_ = table_.first_entry_of(bucket);
      end_ = table_.first_entry_of(bucket + 1);
      low_hash_ = static_cast<uint32_t>(hash);
    }

    const char* next_match(std::string_view key, ScratchArena& /*arena*/) {
      while (next_ != end_) {
        const Entry& entry = *next_++;
        if (entry.low_hash == low_hash_ && std::string_view(entry.row, entry.key_bytes) == key) {
          return entry.row + entry.key_bytes;
        }
      }
      return nullptr;
    }

   private:
    // Keys are hashed this many at a time, so that the cache misses of their look-ups overlap.
    static constexpr size_t kHashedAtOnce = 32;

    void hash_ahead(std::span<const Row> rows) {
      next_hash_ = 0;
      hash_count_ = std::min(kHashedAtOnce, rows.size());
      for (size_t i = 0; i < hash_count_; ++i) {
        hashes_[i] = resident_key(rows[i]);
        __builtin_prefetch(&table_.bucket_starts_[table_.bucket_of(hashes_[i])]);
      }
      for (size_t i = 0; i < hash_count_; ++i) {
        __builtin_prefetch(table_.first_entry_of(table_.bucket_of(hashes_[i])));
      }
    }

    const MemoryTable& table_;
    std::array<uint64_t, kHashedAtOnce> hashes_{};
    size_t next_hash_ = 0;
    size_t hash_count_ = 0;
    const Entry* next_ = nullptr;
    const Entry* end_ = nullptr;
    uint32_t low_hash_ = 0;
  };

  const Entry* first_entry_of(size_t bucket) const {
    return entries_.data() + bucket_starts_[bucket];
  }
  size_t bucket_of(uint64_t hash) const { return ((hash >> 32) * bucket_count_) >> 32; }

  const JoinSpec& spec_;
  SlabAllocator& allocator_;
  const std::vector<Chunk> chunks_;
  const size_t bucket_count_;
  SlabArray<uint32_t> bucket_starts_;
  SlabArray<Entry> entries_;
};

// A table cannot spill once it is built. So while memory is short, which it may be because of other
// tables, it may take only a little.
size_t max_table_bytes(const SlabAllocator& allocator, const SpillArea& spill) {
  const size_t share = allocator.policy().join_table_bytes();
  const bool is_memory_short = allocator.used_bytes() > spill.policy().back_pressure_bytes;
  return is_memory_short ? share / 8 : share;
}

// Rows on disk in order of hash, in small tiles. Memory has only a Bloom filter of the keys, and
// each tile's range of hashes. A tile's entries are each a hash, a varint length and a row.
class DiskTable final : public JoinTable {
 public:
  DiskTable(const JoinSpec& spec, const PagedValues& rows, SlabAllocator& allocator,
            SpillArea& spill)
      : spec_(spec), allocator_(allocator) {
    const BuildRowSplitter splitter(spec);
    TimeSorter sorter(allocator, &spill);
    size_t count = 0;
    size_t bytes = 0;
    uint64_t cursor = 0;
    do {
      const PagedValues::Page page = rows.read(cursor);
      splitter.for_each(page.bytes, page.count, [&](std::string_view key, std::string_view row) {
        sorter.add(sortable(resident_key(key)), row);
      });
      if (sorter.spillable_bytes() >= spill.policy().min_batch_bytes) sorter.spill();
      count += page.count;
      bytes += page.bytes.size();
      cursor = page.next_cursor;
    } while (cursor != 0);
    mean_entry_bytes_ = kMaxHeaderBytes + bytes / std::max<size_t>(count, 1);
    // A filter that is too small for its keys only passes more of the others.
    const size_t max_filter_bytes = max_table_bytes(allocator, spill) / 2;
    while (count > 0 && ResidentKeyFilter::bytes_for(count) > max_filter_bytes) count /= 2;
    filter_ = std::make_unique<ResidentKeyFilter>(allocator, count);
    write_tiles(sorter, spill);
  }

  std::unique_ptr<JoinReader> probe(std::vector<BundleSlice> rows,
                                    size_t look_ahead_bytes) const override {
    Search search(*this, rows, look_ahead_bytes);
    return std::make_unique<ProbeReader<Search>>(std::move(search), spec_, std::move(rows),
                                                 allocator_);
  }

 private:
  // A smaller tile is quicker to read, but each has an entry in memory outside the budget.
  static constexpr size_t kTileBytes = size_t{8} << 10;
  static constexpr size_t kMaxHeaderBytes = sizeof(int64_t) + 5;

  struct HashedTile {
    int64_t first_hash;
    int64_t last_hash;
    Tile tile;
  };

  // Looks up a block of rows at a time in order of hash, so that a tile is read once for the whole
  // block. It keeps copies of their entries, which lets the rows be joined in their own order.
  class Search {
   public:
    Search(const DiskTable& table, const std::vector<BundleSlice>& rows, size_t max_bytes)
        : table_(table), ahead_(rows), scratch_(table.allocator_) {
      constexpr size_t kBytesPerRow = sizeof(LookUp) + sizeof(void*);
      size_t row_count = 0;
      for (const BundleSlice& slice : rows) row_count += slice.rows.size();
      const size_t rows_that_fit = max_bytes / (kBytesPerRow + table.mean_entry_bytes_);
      block_rows_ = std::max<size_t>(std::min(row_count, rows_that_fit), 1);
      max_copied_bytes_ = max_bytes - std::min(max_bytes, block_rows_ * kBytesPerRow);
    }

    void start(std::span<const Row> /*rows*/) {
      if (block_.empty()) look_up_block();
      current_ = block_.front();
      block_ = block_.subspan(1);
    }

    const char* next_match(std::string_view key, ScratchArena& arena) {
      while (!current_.entries.empty() || has_next_tile(current_)) {
        if (current_.entries.empty()) {
          current_.entries = read_next_tile(current_);
          continue;
        }
        const std::string_view row = take_entry(current_.entries);
        // No key's encoding is a prefix of another's.
        if (row.starts_with(key)) return arena.copy(row).data() + key.size();
      }
      return nullptr;
    }

   private:
    // A key with more entries than this has so many results that reading the rest again costs
    // little.
    static constexpr size_t kMaxCopiedBytesPerKey = 8 * kTileBytes;

    // The entries of one hash that are left: some in memory, and then any from `next_tile` on.
    struct LookUp {
      int64_t hash;
      size_t next_tile;
      std::string_view entries;
    };

    // Removes the first entry, and returns its row.
    static std::string_view take_entry(std::string_view& entries) {
      ByteReader in(entries);
      in.take(sizeof(int64_t));
      const std::string_view row = in.varint_sized();
      entries = in.rest();
      return row;
    }

    void look_up_block() {
      scratch_.reset();
      auto* const look_ups = scratch_.allocate<LookUp>(block_rows_);
      auto* const passed = scratch_.allocate<LookUp*>(block_rows_);
      size_t count = 0;
      size_t passed_count = 0;
      for (; count < block_rows_ && ahead_.find_rows(); ++count) {
        const uint64_t hash = resident_key(ahead_.rows.front());
        ahead_.rows = ahead_.rows.subspan(1);
        look_ups[count] = {sortable(hash), table_.tiles_.size(), {}};
        if (table_.filter_->may_contain(hash)) passed[passed_count++] = &look_ups[count];
      }
      block_ = {look_ups, count};
      copy_entries({passed, passed_count});
    }

    // Whatever there is no room to copy is left for next_match() to read.
    void copy_entries(std::span<LookUp*> look_ups) {
      std::ranges::sort(look_ups, {}, &LookUp::hash);
      size_t room = max_copied_bytes_;
      std::string entries;
      const LookUp* previous = nullptr;
      for (LookUp* const look_up : look_ups) {
        if (previous != nullptr && previous->hash == look_up->hash) {
          *look_up = *previous;
          continue;
        }
        look_up->next_tile = table_.first_tile_for(look_up->hash);
        entries.clear();
        while (entries.size() < std::min(room, kMaxCopiedBytesPerKey) && has_next_tile(*look_up)) {
          entries += read_next_tile(*look_up);
        }
        look_up->entries = scratch_.copy(entries);
        room -= std::min(room, entries.size());
        previous = look_up;
      }
    }

    bool has_next_tile(const LookUp& look_up) const {
      return look_up.next_tile < table_.tiles_.size() &&
             table_.tiles_[look_up.next_tile].first_hash <= look_up.hash;
    }

    // Returns the hash's entries in its next tile, which are valid until the next call.
    std::string_view read_next_tile(LookUp& look_up) {
      const size_t index = look_up.next_tile++;
      if (std::exchange(loaded_tile_, index) != index) {
        const Tile& tile = table_.tiles_[index].tile;
        tile_bytes_.resize(tile.size());
        tile.read(tile_bytes_.data());
        scanned_bytes_ = 0;
      }
      if (look_up.hash <= std::exchange(scanned_hash_, look_up.hash)) scanned_bytes_ = 0;
      std::string_view rest = std::string_view(tile_bytes_).substr(scanned_bytes_);
      const auto next_hash = [&rest] { return ByteReader(rest).number<int64_t>(); };
      while (!rest.empty() && next_hash() < look_up.hash) take_entry(rest);
      const std::string_view from_first = rest;
      while (!rest.empty() && next_hash() == look_up.hash) take_entry(rest);
      scanned_bytes_ = tile_bytes_.size() - rest.size();
      return from_first.substr(0, from_first.size() - rest.size());
    }

    const DiskTable& table_;
    // This is at the first row after the block.
    SpanCursor ahead_;
    // This holds the block and the copies of its entries.
    ScratchArena scratch_;
    size_t block_rows_ = 0;
    size_t max_copied_bytes_ = 0;
    // The block's rows that have not been started.
    std::span<const LookUp> block_;
    LookUp current_{};

    // The last tile to be read. No hash in its first `scanned_bytes_` is above `scanned_hash_`.
    size_t loaded_tile_ = SIZE_MAX;
    std::string tile_bytes_;
    size_t scanned_bytes_ = 0;
    int64_t scanned_hash_ = 0;
  };

  // The sorter orders by a signed number, and reserves the greatest.
  static int64_t sortable(uint64_t hash) { return static_cast<int64_t>(hash >> 2); }

  size_t first_tile_for(int64_t hash) const {
    return std::ranges::lower_bound(tiles_, hash, {}, &HashedTile::last_hash) - tiles_.begin();
  }

  void write_tiles(TimeSorter& sorter, SpillArea& spill) {
    const RowSplitter keys(spec_.key);
    std::string bytes;
    int64_t last_hash = 0;
    const auto end_tile = [&] {
      if (bytes.empty()) return;
      tiles_.push_back({ByteReader(bytes).number<int64_t>(), last_hash, spill.write(bytes)});
      bytes.clear();
    };
    for (std::string row; !sorter.empty(); row.clear()) {
      const int64_t hash = sorter.earliest();
      sorter.take(row);
      ByteReader in(row);
      filter_->add(resident_key(keys.take(in)));
      if (bytes.size() + kMaxHeaderBytes + row.size() > kTileBytes) end_tile();
      put_number(bytes, hash);
      put_varint_sized(bytes, row);
      last_hash = hash;
    }
    end_tile();
  }

  const JoinSpec& spec_;
  SlabAllocator& allocator_;
  // This is made once the rows have been counted.
  std::unique_ptr<ResidentKeyFilter> filter_;
  std::vector<HashedTile> tiles_;
  size_t mean_entry_bytes_ = 0;
};

}  // namespace

std::unique_ptr<const JoinTable> JoinTable::build(const JoinSpec& spec, const PagedValues& rows,
                                                  SlabAllocator& allocator, SpillArea* spill) {
  std::vector<Chunk> chunks;
  size_t count = 0;
  size_t bytes = 0;
  uint64_t cursor = 0;
  do {
    const PagedValues::Page page = rows.read(cursor);
    count += page.count;
    bytes += page.bytes.size() + page.count * MemoryTable::kIndexBytesPerRow;
    if (spill != nullptr &&
        (count > MemoryTable::kMaxRows || bytes > max_table_bytes(allocator, *spill))) {
      chunks.clear();
      return std::make_unique<DiskTable>(spec, rows, allocator, *spill);
    }
    if (page.count > 0) chunks.emplace_back(allocator, page.bytes, page.count);
    cursor = page.next_cursor;
  } while (cursor != 0);
  return std::make_unique<MemoryTable>(spec, std::move(chunks), count, allocator);
}

}  // namespace streambox
