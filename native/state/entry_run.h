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

  // Whether it has room for only one.
  bool is_point() const {
    return limit.size() == first.size() + 1 && limit.back() == '\0' && limit.starts_with(first);
  }
};

// Some entries of one key's maps, sets and ordered lists, in order of address and packed in pages
// that may be on disk. Pages and the tables that list them are never changed, only replaced. So a
// copy is cheap, and is not affected by what happens to the original.
//
// Not thread-safe, but different copies may be on different threads. Any call may throw SpillError.
class EntryRun {
 public:
  static constexpr size_t kPageBytes = size_t{16} << 10;

  // Where new pages go. With an area they go to disk whenever memory is short.
  struct Storage {
    SlabAllocator& allocator;
    SpillArea* area;
  };

  class Cursor;
  class Writer;

  bool empty() const { return tables_.empty(); }
  size_t bytes() const { return bytes_; }
  // The memory that its pages take.
  size_t held_bytes() const { return held_bytes_; }

  bool precedes(const EntryRun& other) const { return last_ < other.first(); }
  // Takes the entries of a run that it precedes.
  void append(const EntryRun& later);
  void erase(AddressRange range, const Storage& storage);
  void spill(SpillArea& area);

  void save(std::string& out, PinnedChunks& pinned) const;
  static EntryRun restore(ByteReader& in, PinnedChunks& pinned);

 private:
  static constexpr size_t kPagesPerTable = 128;

  struct Page {
    // A lower bound of the page's addresses, which is above all those of the page before.
    std::string first;
    // Sized addresses and sized values, in turn.
    ChunkRef entries;
  };
  using Table = std::vector<Page>;

  const std::string& first() const { return tables_.front()->front().first; }
  // Of the last table, or page, that starts at or before the address; or else 0.
  size_t table_at(std::string_view address) const;
  static size_t page_at(const Table& table, std::string_view address);
  void add_table(Table table);
  void count_in(const Page& page);
  void count_out(const Page& page);
  // Returns null if the page has nothing in the range.
  static std::unique_ptr<Table> without(const Page& page, AddressRange range,
                                        const Storage& storage);

  // None is empty.
  std::vector<std::shared_ptr<const Table>> tables_;
  // No address is later.
  std::string last_;
  size_t bytes_ = 0;
  size_t held_bytes_ = 0;
};

// Goes through several runs as if they were merged. Where they share an address, the entry of the
// last one counts. It borrows the runs, and what it gives lasts until its next step.
class EntryRun::Cursor {
 public:
  Cursor(std::span<const EntryRun> runs, std::string_view first);

  bool at_end() const { return current_ == nullptr; }
  std::string_view address() const { return current_->address; }
  std::string_view values() const { return current_->values; }
  void step();

 private:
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

  void choose();

  std::vector<Position> positions_;
  Position* current_ = nullptr;
};

// Makes a run of entries that it is given in order.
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
  std::string separator_;
  size_t page_bytes_ = kPageBytes;
};

}  // namespace streambox
