#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "memory/prefetch.h"
#include "state/byte_buffer.h"
#include "state/entry_tree.h"
#include "state/packed_entries.h"

namespace streambox {

// The state variables of one key and window, as logs of values in order of address. An address is
// the two-byte number of a state variable and then, within a map, set or ordered list, a key. Every
// kind of Beam state is stored this way, and docs/dev/formats.md has the bytes. Not thread-safe;
// borrows its pool.
class UserState {
 public:
  static constexpr size_t kVariableBytes = streambox::kVariableBytes;
  // write_small() writes this in place of a variable's size, if the host must read the variable
  // with a query.
  static constexpr uint32_t kNotInlined = UINT32_MAX;

  using Range = AddressRange;
  using Detail = StateDetail;

  // A short description of one variable. Comparing two shows whether the variable has shrunk, or
  // changed at all, and so whether a timer that keeps setting itself again is making progress.
  struct Summary {
    std::string variable;
    size_t entries = 0;
    // The size of the variable's addresses and values.
    size_t bytes = 0;
    // The variable's bytes as a little-endian number, if they could be one small counter. Whether
    // the counter is a varint or an 8-byte number, this decreases when the counter does.
    std::optional<uint64_t> count;
    // A hash of the contents. For a long log, it covers only the end.
    size_t hash = 0;

    bool operator==(const Summary&) const = default;
  };

  explicit UserState(Pool& pool) : packed_(&pool) {}
  UserState(const UserState&) = delete;
  UserState& operator=(const UserState&) = delete;
  ~UserState() { drop_tree(); }

  bool empty() const { return tree_ == nullptr && packed_.empty(); }
  // Whether some entries are in sorted runs. If so, a query of a range may keep pages in memory for
  // as long as its result is open.
  bool has_runs() const { return tree_ != nullptr && tree_->has_runs(); }

  // Prefetches the memory that any access reads first.
  void prefetch() const {
    prefetch_line(tree_ != nullptr ? static_cast<const void*>(tree_) : packed_.bytes().data());
  }

  // Prefetches the memory that an access reads next, if there is more. Call it a while after
  // prefetch().
  void prefetch_further() const {
    if (tree_ != nullptr) tree_->prefetch();
  }

  // append() adds to the values at `address`, and replace() overwrites them. Both throw
  // std::invalid_argument for an address that is too short to name a variable.
  void append(std::string_view address, std::string_view values);
  void replace(std::string_view address, std::string_view values);
  // erase() and query() may rewrite pages, which go to `area` if that is not null and memory is
  // short.
  void erase(Range range, SpillArea* area = nullptr);

  // Returns the entries in the range as they are now. Later changes do not affect the result.
  std::shared_ptr<const PagedValues> query(Range range, Detail detail, SpillArea* area = nullptr);

  // Writes the number of each variable that is not empty, and then the size of its entries and the
  // entries themselves if they fit in `max_bytes_each`. This saves the host a query.
  void write_small(ByteBuffer& out, size_t max_bytes_each) const;

  // Returns the size of the addresses that begin with `prefix`, and of their values. It stops
  // counting once it reaches `enough`.
  size_t count_bytes(std::string_view prefix, size_t enough = SIZE_MAX) const;

  // Returns a summary of each variable that is not empty. It takes time in proportion to the number
  // of entries.
  std::vector<Summary> summarize() const;

  // Moves large values to disk, and returns about how much memory the state then takes.
  size_t spill_values(SpillArea& area);
  // save() keeps chunks in `pinned`, and writes handles for them. restore() unpins those chunks, so
  // the bytes can be restored only once.
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);

 private:
  Pool& pool() const { return *static_cast<Pool*>(packed_.memory()); }

  // Calls `on_entry` for each entry from the address `first` on, and stops when that returns false.
  // Returns whether it reached the end.
  template <typename OnEntry>
  bool scan(std::string_view first, OnEntry on_entry) const;
  // Returns the tree. If there is none, it makes one and moves the packed entries into it.
  EntryTree& tree();
  void drop_tree();

  // Most state is a few short values, and reaching it should not take a cache miss for each.
  PackedEntries packed_;
  // This object owns the tree, which has all the entries from when they outgrow `packed_` until
  // none is left.
  EntryTree* tree_ = nullptr;
};

}  // namespace streambox
