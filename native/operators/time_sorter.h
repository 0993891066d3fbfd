#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/frames.h"

namespace streambox {

// An external merge sort that is read while it is written: entries are added in any order, and
// taken in order of time. Those of one time keep the order in which they were added.
//
// Not thread-safe; borrows the allocator and any area. Any call may throw SpillError.
class TimeSorter {
 public:
  TimeSorter(SlabAllocator& allocator, SpillArea* area);

  void add(Timestamp time, std::string_view entry);

  bool empty() const { return runs_.empty() && unsorted_.empty(); }
  // kNoTime if it is empty.
  Timestamp earliest() const;
  static constexpr Timestamp kNoTime = INT64_MAX;
  // Removes the earliest entry, which must exist, and appends it to `out`.
  void take(std::string& out);

  // The memory that spill() would free.
  size_t spillable_bytes() const;
  // There must be an area.
  void spill();
  bool has_spilled() const { return !runs_.empty() && runs_.front().is_spilled; }

  // Adds frames that are each a header, for the time of the first, and then some entries end to
  // end.
  void snapshot_joined(std::string (*header)(Timestamp), Snapshot& snapshot);
  // Adds each entry as a frame.
  void snapshot_singly(Snapshot& snapshot);

 private:
  // A page has times and sized entries, in turn.
  struct Run {
    struct Page {
      Timestamp first;
      ChunkRef entries;
    };

    // The first is at the back, so that each is freed once it has been read.
    std::vector<Page> pages;
    // How much of that one has been read.
    size_t offset = 0;
    size_t bytes = 0;
    bool is_spilled = false;
    StateHandleId state_handle = 0;

    Timestamp earliest() const { return pages.back().first; }
  };

  class RunWriter;
  using FramesOfPage = std::function<Frames(std::string page)>;

  void seal();
  void add_run(Run run);
  void merge_from(size_t first_run, bool spills);
  // Takes the earliest entry of the runs from `first_run` on, and returns its time.
  Timestamp take_from(size_t first_run, std::string& out);
  void snapshot_state(const FramesOfPage& frames_of, Snapshot& snapshot);

  SlabAllocator& allocator_;
  SpillArea* const area_;
  const size_t page_bytes_;
  // Oldest first, and so those on disk before the rest. None is empty.
  std::vector<Run> runs_;

  // The newest entries, each sized, with their times and offsets.
  std::string unsorted_bytes_;
  std::vector<std::pair<Timestamp, size_t>> unsorted_;
  Timestamp earliest_unsorted_ = kNoTime;
};

}  // namespace streambox
