#pragma once

#include <map>
#include <memory_resource>
#include <string>
#include <vector>

#include "memory/prefetch.h"
#include "state/state_pages.h"
#include "state/value_log.h"

namespace streambox {

// The user state of one key and window once it is too large to pack in one short string, as a
// log-structured merge tree.
//
// New entries are written to value logs in a search tree, which is the memtable. When there are
// many and memory is short, or a query would have to copy them all, the entries of maps, sets and
// ordered lists are flushed to a sorted run. An entry shadows any older one at its address. Erasing
// rewrites every run, so there are no tombstones for the reader of a queue to skip. Bags, values
// and long entries always stay in logs, whose chunks spill by themselves.
//
// Not thread-safe; borrows its pool. New pages of runs go to `area` when memory is short, unless
// that pointer is null. Any call may throw SpillError.
class EntryTree {
 public:
  explicit EntryTree(Pool& pool) : logs_(&pool) {}
  EntryTree(const EntryTree&) = delete;
  EntryTree& operator=(const EntryTree&) = delete;
  ~EntryTree() { pool().remove_external_bytes(run_bytes_); }

  bool empty() const { return logs_.empty() && runs_.empty(); }
  bool has_runs() const { return !runs_.empty(); }

  void prefetch() const {
    if (!logs_.empty()) prefetch_object(&*logs_.begin());
  }

  // Calls `on_entry` for each entry from the address `first` on, and stops when that returns false.
  // Returns whether it reached the end. An entry is valid only during its call.
  template <typename OnEntry>
  bool scan(std::string_view first, OnEntry on_entry) const {
    EntryRun::Cursor stored(runs_, first);
    for (auto log = logs_.lower_bound(first);; ++log) {
      for (; !stored.at_end() && (log == logs_.end() || stored.address() <= log->first);
           stored.step()) {
        const bool is_shadowed = log != logs_.end() && stored.address() == log->first;
        if (!is_shadowed && !on_entry(StateEntry{stored.address(), {}, stored.values()})) {
          return false;
        }
      }
      if (log == logs_.end()) return true;
      if (!on_entry(entry_of(*log))) return false;
    }
  }

  // Both return the log at `address`, which they create if need be. log_at() keeps the values that
  // the address already has, and empty_log_at() discards them.
  ValueLog& log_at(std::string_view address);
  ValueLog& empty_log_at(std::string_view address);
  void erase(AddressRange range, SpillArea* area);

  std::shared_ptr<const PagedValues> query(AddressRange range, StateDetail detail, SpillArea* area);

  // Moves the runs and the long logs to disk, after flushing the memtable if that is large. Returns
  // about how much memory the tree then takes.
  size_t spill_values(SpillArea& area);
  // Writes the number of runs and logs, and then each of them after its address. A run has an empty
  // address. Chunks that are kept in `pinned` are written as handles.
  void save(std::string& out, PinnedChunks& pinned) const;
  // Reads one run that save() wrote, whose empty address has already been consumed.
  void restore_run(ByteReader& in, PinnedChunks& pinned);

 private:
  using Logs = std::pmr::map<std::pmr::string, ValueLog, std::less<>>;

  static StateEntry entry_of(const Logs::value_type& log) {
    return {log.first, log.second.chunks(), log.second.tail()};
  }
  static bool belongs_in_run(const Logs::value_type& log);

  Pool& pool() const { return *static_cast<Pool*>(logs_.get_allocator().resource()); }
  bool would_copy_too_much(AddressRange range) const;
  void flush(SpillArea* area);
  void add_run(EntryRun run, const EntryRun::Storage& storage);
  // Drops the empty runs, and reports the memory of the others to the pool.
  void recount_runs();

  Logs logs_;
  // The sorted runs, oldest first. No run is empty.
  std::vector<EntryRun> runs_;
  // The memory of the runs, as last reported to the pool.
  size_t run_bytes_ = 0;
};

}  // namespace streambox
