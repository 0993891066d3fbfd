#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "state/cold_run.h"

namespace streambox {

// The keys of one shard that are on disk: a log-structured merge tree of runs, newest last. Not
// thread-safe; borrows the allocator and the area. Any call may throw SpillError.
//
// An embedded store would bring threads and caches that the budget does not cover, and would need a
// second index, of timers.
class ColdKeys {
 public:
  // It keeps its index within about `index_bytes`, by making pages larger as it grows.
  ColdKeys(SlabAllocator& allocator, SpillArea& area, size_t index_bytes)
      : allocator_(allocator), area_(area), index_bytes_(index_bytes) {}

  bool empty() const { return runs_.empty(); }
  const std::vector<std::shared_ptr<ColdRun>>& runs() const { return runs_; }

  // No later than that of any key. It may be earlier, on account of a version that was replaced.
  NextTimers next_timers() const;

  // A key's latest version, unless that has no window states. It lasts until the next call.
  std::optional<ColdKey> find(uint64_t resident, std::string_view bytes);

  // Removes some of the keys that are before `limits`, and passes on those that are the latest
  // version here. Returns false if there were none left.
  bool take_some(const NextTimers& limits, const std::function<void(const ColdKey&)>& on_key);

  // Frees the last page that was read, which is outside the budget and may be as large as a key.
  void end_reading() { std::string().swap(buffer_); }

  // Adds or replaces `count` keys, which `key_at` gives in order.
  void write(size_t count, const std::function<ColdKey(size_t)>& key_at);

 private:
  std::unique_ptr<ColdRun> new_run(size_t max_keys) const;
  void merge_from(size_t oldest);
  void drop_spent_runs();

  SlabAllocator& allocator_;
  SpillArea& area_;
  const size_t index_bytes_;
  std::vector<std::shared_ptr<ColdRun>> runs_;
  std::string buffer_;
};

}  // namespace streambox
