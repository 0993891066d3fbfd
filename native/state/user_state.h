#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "memory/prefetch.h"
#include "state/entry_tree.h"
#include "state/packed_entries.h"

namespace streambox {

// The state of one key and window: logs of values, in order of address. An address is the two-byte
// number of a state variable and then, within a map or list, a key. Every kind of Beam state is a
// use of this. docs/formats.md has the bytes. Not thread-safe; borrows its pool.
class UserState {
 public:
  static constexpr size_t kVariableBytes = streambox::kVariableBytes;
  // In place of a variable's size, when it must be read with a query.
  static constexpr uint32_t kNotInlined = UINT32_MAX;

  using Range = AddressRange;
  using Detail = StateDetail;

  // Enough of one variable to tell later whether it has shrunk, or changed at all.
  struct Summary {
    std::string variable;
    size_t entries = 0;
    // Of its addresses and values.
    size_t bytes = 0;
    // Set if all that it holds could be one small count. Read as little-endian, both a varint and
    // an 8-byte number fall as their value does.
    std::optional<uint64_t> count;
    // Of a long log, this covers only the end.
    size_t hash = 0;

    bool operator==(const Summary&) const = default;
  };

  explicit UserState(Pool& pool) : packed_(&pool) {}
  UserState(const UserState&) = delete;
  UserState& operator=(const UserState&) = delete;
  ~UserState() { drop_tree(); }

  bool empty() const { return tree_ == nullptr && packed_.empty(); }
  // If so, a query of a range may keep pages in memory for as long as its result is open.
  bool has_runs() const { return tree_ != nullptr && tree_->has_runs(); }

  // Asks for the memory that it reads first.
  void prefetch() const {
    prefetch_line(tree_ != nullptr ? static_cast<const void*>(tree_) : packed_.bytes().data());
  }

  // Asks for what it reads next, if there is more. Call it a while after prefetch().
  void prefetch_further() const {
    if (tree_ != nullptr) tree_->prefetch();
  }

  // Both throw std::invalid_argument for an address that names no variable.
  void append(std::string_view address, std::string_view values);
  void replace(std::string_view address, std::string_view values);
  // This and query() may rewrite pages, which go to the area if there is one and memory is short.
  void erase(Range range, SpillArea* area = nullptr);

  // Entries as they are now, which later changes do not affect.
  std::shared_ptr<const PagedValues> query(Range range, Detail detail, SpillArea* area = nullptr);

  // Writes each variable that is not empty, with its entries if they fit in `max_bytes_each`.
  void write_small(std::string& out, size_t max_bytes_each) const;

  // Of the addresses that begin with `prefix`, and their values. It stops counting at `enough`.
  size_t count_bytes(std::string_view prefix, size_t enough = SIZE_MAX) const;

  // One for each variable that is not empty. Takes time for each entry.
  std::vector<Summary> summarize() const;

  // As those of a ValueLog.
  size_t spill_values(SpillArea& area);
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);

 private:
  Pool& pool() const { return *static_cast<Pool*>(packed_.memory()); }

  // Calls `on_entry` from `first` on, until it returns false. Returns false if so.
  template <typename OnEntry>
  bool scan(std::string_view first, OnEntry on_entry) const;
  EntryTree& tree();
  void drop_tree();

  // Most state is a few short values, and reaching it should not take a cache miss for each.
  PackedEntries packed_;
  // Owned. It has all the entries from when they outgrow `packed_` until none is left.
  EntryTree* tree_ = nullptr;
};

}  // namespace streambox
