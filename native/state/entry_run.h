#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "record/byte_io.h"
#include "state/chunk.h"

namespace streambox {

// The addresses from `first` up to, but not including, `limit`.
struct AddressRange {
  std::string_view first;
  std::string_view limit;

  // Whether the range can contain only one address, which is `first`.
  bool is_point() const {
    return limit.size() == first.size() + 1 && limit.back() == '\0' && limit.starts_with(first);
  }
};

// A sorted run of entries from one key's maps, sets and ordered lists, in order of address and
// packed in pages that may be on disk. Pages and the tables that list them are never changed, only
// replaced. So a copy of a run is cheap, and is not affected by changes to the original.
//
// Not thread-safe, but different copies may be on different threads. Any call may throw SpillError.
class EntryRun {
 public:
  static constexpr size_t kPageBytes = size_t{16} << 10;

  // Where new pages go. If `area` is not null, they go to disk whenever memory is short.
  struct Storage {
    SlabAllocator& allocator;
    SpillArea* area;
  };

  class Cursor;
  class Writer;

  bool empty() const { return tables_.empty(); }
  size_t bytes() const { return bytes_; }
  // The memory that the run's pages take. Unlike bytes(), it leaves out the pages on disk.
  size_t held_bytes() const { return held_bytes_; }

  // Whether all of this run's addresses are below all of `other`'s.
  bool precedes(const EntryRun& other) const { return last_ < other.first(); }
  // Adds the entries of `later`, which this run must precede.
  void append(const EntryRun& later);
  void erase(AddressRange range, const Storage& storage);
  void spill(SpillArea& area);

  // save() writes the index of the pages, with a handle from `pinned` in place of each page's
  // entries. restore() takes the pages back from `pinned`.
  void save(std::string& out, PinnedChunks& pinned) const;
  static EntryRun restore(ByteReader& in, PinnedChunks& pinned);

 private:
  static constexpr size_t kPagesPerTable = 128;

  struct Page {
    // A lower bound of the page's addresses, which is above all those of the page before.
    std::string first;
    // Each entry is its address and then its values, each preceded by a varint length.
    ChunkRef entries;
  };
  using Table = std::vector<Page>;

  const std::string& first() const { return tables_.front()->front().first; }
  // These two return the index of the last table, or page, that starts at or before the address, or
  // else 0.
  size_t table_at(std::string_view address) const;
  static size_t page_at(const Table& table, std::string_view address);
  void add_table(Table table);
  void add_to_totals(const Page& page);
  void remove_from_totals(const Page& page);
  // Returns what is left of the page once `range` is erased, as a table of one page or none.
  // Returns null if the page has nothing in the range.
  static std::unique_ptr<Table> page_without(const Page& page, AddressRange range,
                                             const Storage& storage);

  // The index of the pages, in tables of up to kPagesPerTable. No table is empty.
  std::vector<std::shared_ptr<const Table>> tables_;
  // An upper bound on the run's addresses.
  std::string last_;
  size_t bytes_ = 0;
  size_t held_bytes_ = 0;
};

// Iterates over several runs as if they were merged. Where runs share an address, the last run's
// entry wins. The cursor borrows the runs, and an entry is valid until the next step.
class EntryRun::Cursor {
 public:
  // Starts at the first entry whose address is at least `first`.
  Cursor(std::span<const EntryRun> runs, std::string_view first);

  bool at_end() const { return current_ == nullptr; }
  std::string_view address() const { return current_->address; }
  std::string_view values() const { return current_->values; }
  void step();

 private:
  // The cursor's place in one run. `rest` is the unread part of the current page, and `buffer`
  // holds that page if it came from disk.
  struct Position {
    const EntryRun* run;
    size_t table;
    size_t next_page;
    std::vector<char> buffer;
    ByteReader rest{{}};
    std::string_view address;
    std::string_view values;

    // Returns false at the end of the run.
    bool step();
  };

  // Points `current_` at the position with the least address, preferring the last run.
  void choose();

  std::vector<Position> positions_;
  Position* current_ = nullptr;
};

// Builds a run from entries that are added in order of address.
class EntryRun::Writer {
 public:
  explicit Writer(const Storage& storage) : storage_(storage) {}

  void add(std::string_view address, std::string_view values);
  EntryRun finish();

 private:
  void end_page();

  const Storage storage_;
  EntryRun run_;
  Table table_;
  std::string page_;
  // The lower bound under which the page being written will be indexed.
  std::string separator_;
  size_t page_bytes_ = kPageBytes;
};

}  // namespace streambox
