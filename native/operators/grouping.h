#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "operators/closing.h"
#include "operators/grouping_context.h"
#include "operators/time_sorter.h"
#include "snapshot/frames.h"
#include "window/window_table.h"

namespace streambox {

struct GroupingSpec {
  Windowing windowing;
  // Without one, a key's result is all of its values.
  std::optional<AggregateSpec> aggregate;
  GroupingMode mode = GroupingMode::kAuto;
};

// Appends a row to a frame of kGroupRows.
inline void put_pair(std::string& frame, const Row& row) {
  put_short_sized(frame, row.key());
  put_short_sized(frame, row.value());
}

// GroupByKey and the native aggregates, by key and window. Each bundle is extracted to a KPA,
// partitioned by slice, and then sorted into a run or folded into a hash table; a window's runs
// are merged when it closes.
//
// A window buffer takes memory however little it holds, and cannot spill that. So their number is
// limited, and rows for any others overflow into an external sort. They get their window buffers in
// order of time, once the watermark has reached them, as the windows before them close.
//
// Thread-safe. The caller keeps the watermark it passes to close() at or behind the epoch of every
// ingest that has not returned, which is why closed windows can be read without locks.
class Grouping {
 public:
  // Until its work has run, the watermark passed to close() must not be beyond its hold.
  struct Spill {
    Timestamp hold;
    Work work;
  };

  // It borrows `spill`, and without one keeps everything in memory.
  Grouping(SlabAllocator& allocator, const GroupingSpec& spec, uint32_t threads,
           uint32_t key_groups, SpillArea* spill = nullptr);

  // Rows whose window is closed at `epoch` are late, and dropped.
  void ingest(const BundleRef& bundle, Timestamp epoch);

  // Of ingesting it, by how soon its earliest window closes.
  Urgency urgency_of(const Bundle& bundle, Timestamp target_watermark) const;

  // Starts on the earliest windows that `watermark` closes, or returns null if there are none.
  // The Closing and its work must not outlive this object.
  std::unique_ptr<Closing> close(Timestamp watermark);

  // The earliest timestamp that an open window's results will bear, or kMaxTimestamp.
  Timestamp hold() const;

  // The end of the last window with anything in memory; empty if there is too little to spill.
  std::optional<Timestamp> coldest() const;
  // Takes what is needed last, for work that writes it to disk.
  Spill begin_spill();

  // Only while nothing else runs, and no Closing is left. restore_state() throws
  // std::invalid_argument.
  void snapshot_state(Snapshot& snapshot);
  void restore_state(FrameKind kind, ByteReader& frame);

  // A row counts once for each window that it missed.
  uint64_t late_rows() const { return late_rows_; }

 private:
  using RowRanges = std::vector<std::span<const Row>>;
  class Arrivals;

  void ingest_by_timestamp(const BundleRef& bundle, const RowRanges& rows, Timestamp epoch);
  void add_to_slice(Timestamp slice_start, Arrivals rows, Timestamp epoch);
  bool drop_if_late(const Window& window, size_t rows, Timestamp epoch);
  // A place is a window or a slice, as the WindowTable has them.
  void add_at(const Window& place, Arrivals rows);
  // Null if there is no room for another.
  std::shared_ptr<WindowBuffer> window_buffer_at(const Window& place);
  // These take a frame of kGroupRows, or the rest of one after its place.
  void overflow(const Window& place, std::string_view frame);
  void add_pairs(WindowBuffer& window_buffer, std::string_view pairs);
  void take_from_overflow(Timestamp watermark);
  void add_to_window_buffer(WindowBuffer& window_buffer, Arrivals rows);
  void add_bundle(WindowBuffer& window_buffer, const BundleRef& bundle);
  void hash_into(WindowBuffer& window_buffer, const Arrivals& rows);
  void compact_if_grown(WindowBuffer& window_buffer);

  const Windowing windowing_;
  const std::unique_ptr<const AggregateFunction> aggregate_;
  GroupingPolicy policy_;
  const GroupingContext context_;
  std::atomic<uint64_t> late_rows_ = 0;

  mutable std::mutex mutex_;
  WindowTable<WindowBuffer> open_windows_;
  const size_t max_window_buffers_;

  // Taken before the other. It is held while the disk is used, so no scheduling waits for it.
  std::mutex overflow_mutex_;
  // Frames, by the end of the first window that needs them.
  TimeSorter overflow_;
  std::atomic<Timestamp> earliest_overflow_ = TimeSorter::kNoTime;
};

}  // namespace streambox
