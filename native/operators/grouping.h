#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "operators/grouping_context.h"
#include "operators/resident_key_filter.h"
#include "operators/time_sorter.h"
#include "operators/window_firing.h"
#include "snapshot/frames.h"
#include "window/window_table.h"

namespace streambox {

// One input of a join.
struct JoinSide {
  // Whether a key has results even if this side has no row for it, as in an outer join.
  bool is_optional = false;
  // The numbers of all the nodes that write the side's rows, or none if they are not known.
  std::vector<uint32_t> producers;
};

// The settings of a Grouping, from the message of that name in proto/plan.proto.
struct GroupingSpec {
  Windowing windowing;
  // Without an aggregate, a key's result is all of its values.
  std::optional<AggregateSpec> aggregate;
  // Whether an aggregate's rows go through a hash table before they are sorted.
  GroupingMode mode = GroupingMode::kAuto;
  // If there are any, the grouping has no aggregate, and its values are as in join_side.h. It may
  // then leave out a key for which some side that is not optional has no row.
  std::vector<JoinSide> join_sides;

  struct Earliest {
    bool bounded = false;
  };
  // This is set if each result is to get the earliest timestamp of its rows.
  std::optional<Earliest> earliest;
};

// Appends a row's key and value to a snapshot frame of kind kGroupRows.
inline void put_pair(std::string& frame, const Row& row) {
  put_varint_sized(frame, row.key());
  put_varint_sized(frame, row.value());
}

// GroupByKey and the native aggregates, for windows that do not merge and that fire once. Each
// bundle is extracted to a key-pointer array (KPA) and partitioned by slice, which is a stretch of
// time whose rows are all in the same windows. It is then sorted into a run, or folded into a hash
// table, in that slice's WindowBuffer. A window's runs are merged when it closes.
//
// A window buffer takes some memory however little it holds, and that memory cannot spill. So the
// number of buffers is limited, and the rows of any further windows overflow into an external sort.
// Those rows get their buffers in order of time, once the watermark has reached them and as the
// earlier windows close.
//
// Thread-safe. The watermark that the caller passes to close() must not be beyond the epoch of any
// ingest() that has not returned. That is why closed windows can be read without locks.
class Grouping {
 public:
  // A task that writes some windows to disk. Until `work` has run, the watermark passed to close()
  // must not be beyond `hold`.
  struct Spill {
    Timestamp hold;
    Work work;
  };

  // Borrows the allocator and `spill`. If `spill` is null, everything stays in memory.
  Grouping(SlabAllocator& allocator, const GroupingSpec& spec, uint32_t threads,
           uint32_t key_groups, SpillArea* spill = nullptr);

  // Adds a bundle's rows. `epoch` is the watermark that opened the bundle's epoch. A row is late,
  // and is dropped, if its window is closed at that watermark.
  void ingest(const BundleRef& input, Timestamp epoch);

  // Returns the work of making a Bloom filter of the keys of a join's side, which is not optional
  // and whose rows have all been ingested. The other sides' later rows are then dropped before they
  // are sorted, unless they pass the filter. Returns nothing if some rows are not in memory.
  // Requires that no work from begin_spill() or close() is unfinished.
  Work begin_filtering_by(size_t side);
  // That filter, once it has been made, or null. Producers may apply it themselves.
  std::shared_ptr<const ResidentKeyFilter> join_filter() const {
    if (context_.required_sides == 0) return nullptr;
    const std::lock_guard lock(mutex_);
    return join_filter_;
  }

  // How urgent it is to ingest the bundle, judged by how soon its earliest window closes.
  Urgency urgency_of(const Bundle& bundle, Timestamp frontier) const;

  // Removes the earliest windows that `watermark` closes, and returns the work of firing them, or
  // null if there are none. That work must not outlive this object.
  std::unique_ptr<WindowFiring> close(Timestamp watermark);

  // The earliest timestamp that an open window's results will bear, or kMaxTimestamp.
  Timestamp hold() const;

  // Says how late the data that would be spilled is needed. Returns the end of the last window that
  // has anything in memory, or nothing if there is too little to be worth spilling.
  std::optional<Timestamp> latest_next_use() const;
  // Takes the data that will be needed last, and returns the task that writes it to disk.
  Spill begin_spill();

  // These two may be called only while no other call is running, and all the work from close() is
  // done. restore_state() throws std::invalid_argument for a malformed frame.
  void snapshot_state(Snapshot& snapshot);
  void restore_state(FrameKind kind, ByteReader& frame);

  // How many rows were dropped as late. A row counts once for each window that it missed.
  uint64_t late_rows() const { return late_rows_; }

 private:
  using RowRanges = std::vector<std::span<const Row>>;
  class IncomingRows;

  void ingest_by_timestamp(const BundleRef& bundle, const RowRanges& rows, Timestamp epoch);
  void add_to_slice(Timestamp slice_start, IncomingRows rows, Timestamp epoch);
  void count_as_late(const Kpa& dropped);
  // A `window_or_slice` is a window, or a slice in the form of a Window that has the kind
  // kByTimestamp and the slice's start.
  void add_or_overflow(const Window& window_or_slice, IncomingRows rows);
  // Finds or adds the buffer. Returns null if it is new and there is no room for another.
  std::shared_ptr<WindowBuffer> window_buffer_at(const Window& window_or_slice);
  // Adds rows to `overflow_`. `frame` is a whole snapshot frame of kind kGroupRows that has them.
  void overflow(const Window& window_or_slice, std::string_view frame);
  // `pairs` is keys and values, as put_pair() writes them.
  void add_pairs(WindowBuffer& window_buffer, std::string_view pairs);
  void take_from_overflow(Timestamp watermark);
  void add_to_window_buffer(WindowBuffer& window_buffer, IncomingRows rows);
  // Returns the rows that may have a match, as a sorted run, which may be empty.
  Kpa to_sorted_run(IncomingRows rows);
  void add_bundle(WindowBuffer& window_buffer, const BundleRef& bundle);
  void hash_into(WindowBuffer& window_buffer, const IncomingRows& rows);
  void compact_if_grown(WindowBuffer& window_buffer);

  const Windowing windowing_;
  const std::unique_ptr<const AggregateFunction> aggregate_;
  GroupingPolicy policy_;
  const std::unique_ptr<EarliestTimestamps> earliest_;
  const GroupingContext context_;
  std::atomic<uint64_t> late_rows_ = 0;

  mutable std::mutex mutex_;
  WindowTable<WindowBuffer> open_windows_;
  const size_t max_window_buffers_;
  // The keys of a join's complete side, or null.
  std::shared_ptr<const ResidentKeyFilter> join_filter_;

  // This is locked before `mutex_`. It is held while the disk is in use, so nothing that the
  // scheduler calls may wait for it.
  std::mutex overflow_mutex_;
  // The rows that have no window buffer yet, as frames. They are sorted by the end of the first
  // window that needs them.
  TimeSorter overflow_;
  // The earliest such window end in `overflow_`, which can be read without its lock.
  std::atomic<Timestamp> earliest_overflow_ = TimeSorter::kNoTime;
};

}  // namespace streambox
