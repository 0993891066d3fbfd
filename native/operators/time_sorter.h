#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/frames.h"

namespace streambox {

// An external merge sort that is read while it is written: entries are added in any order, and
// taken in order of time. Entries with the same time keep the order in which they were added.
//
// Not thread-safe; borrows the allocator and the spill area, which may be null. Any call may throw
// SpillError.
class TimeSorter {
 public:
  TimeSorter(SlabAllocator& allocator, SpillArea* area);

  void add(Timestamp time, std::string_view entry);

  bool empty() const { return runs_.empty() && unsorted_.empty(); }
  // Returns the time of the earliest entry, or kNoTime if there is none.
  Timestamp earliest() const;
  static constexpr Timestamp kNoTime = INT64_MAX;
  // Removes the earliest entry, which must exist, and appends it to `out`.
  void take(std::string& out);

  // The memory that spill() would free.
  size_t spillable_bytes() const;
  // Moves all the entries in memory to disk. Requires that the sorter has a spill area.
  void spill();
  bool has_spilled() const { return !runs_.empty() && runs_.front().is_spilled; }

  // Adds the entries to a snapshot, many to a frame. Each frame starts with what `header` returns
  // for the time of its first entry.
  void snapshot_joined(std::string (*header)(Timestamp), Snapshot& snapshot);
  // Adds the entries to a snapshot, each as a frame of its own.
  void snapshot_singly(Snapshot& snapshot);

 private:
  // A sorted run. Each entry in its pages is a time, a varint length and the entry's bytes.
  struct Run {
    struct Page {
      // The time of the page's first unread entry.
      Timestamp first_time;
      ChunkRef entries;
    };

    // The pages in reverse order, so that each can be popped and freed once it has been read.
    std::vector<Page> pages;
    // How many bytes of pages.back() have been read.
    size_t offset = 0;
    size_t bytes = 0;
    bool is_spilled = false;
    // The id under which the last snapshot stored this run, or 0 if the run has changed since.
    StateHandleId state_handle = 0;

    Timestamp earliest() const { return pages.back().first_time; }
  };

  class RunWriter;
  using FramesOfPage = std::function<Frames(std::string page)>;

  // Sorts the newest entries into a run in memory.
  void sort_into_run();
  void add_run(Run run);
  // Merges the runs from `first_run` on into one, which is on disk if `to_disk` is set.
  void merge_from(size_t first_run, bool to_disk);
  // Takes the earliest entry of the runs from `first_run` on, and returns its time.
  Timestamp take_from(size_t first_run, std::string& out);
  void snapshot_state(const FramesOfPage& frames_of, Snapshot& snapshot);

  SlabAllocator& allocator_;
  SpillArea* const area_;
  const size_t page_bytes_;
  // The runs, oldest first, so those on disk come before the rest. No run is empty.
  std::vector<Run> runs_;

  // The entries that are in no run yet: their length-prefixed bytes, and the time and offset of
  // each.
  std::string unsorted_bytes_;
  std::vector<std::pair<Timestamp, size_t>> unsorted_;
  Timestamp earliest_unsorted_ = kNoTime;
};

}  // namespace streambox
