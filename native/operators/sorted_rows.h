#pragma once

#include <functional>

#include "operators/shard_memory.h"
#include "operators/time_sorter.h"

namespace streambox {

// Rows that a shard has put aside until their time comes. To whoever schedules the shard, this is
// the memory of those rows and of the shard's window states together.
//
// Not thread-safe; borrows the allocator, the area and the window states.
class SortedRows final : public ShardMemory {
 public:
  SortedRows(SlabAllocator& allocator, const ShardSpilling& spilling, const Windowing& windowing,
             ShardMemory& window_states)
      : allocator_(allocator),
        spilling_(spilling),
        windowing_(windowing),
        window_states_(window_states),
        sorter_(allocator, spilling.area) {}

  bool empty() const { return sorter_.empty(); }
  // There must be a row.
  Timestamp earliest() const { return sorter_.earliest(); }

  void add(Timestamp time, const KeyedRow& row) {
    span_.clear();
    put_span(span_, row.window(windowing_), row.span->pane, {row.row, 1});
    sorter_.add(time, span_);
  }

  // The earliest rows, in order, for as long as their times are due. Their windows are never
  // closed.
  std::vector<Batch::RowRange> take(const std::function<bool(Timestamp)>& is_due, size_t max_rows,
                                    size_t max_bytes) {
    std::string spans;
    for (size_t rows = 0; rows < max_rows && spans.size() < std::min(max_bytes, kMaxTakenBytes) &&
                          !empty() && is_due(earliest());
         ++rows) {
      sorter_.take(spans);
    }
    if (spans.empty()) return {};
    return {all_rows_of(allocator_, BundleSlice(read_spans(allocator_, spans)), kMinTimestamp)};
  }

  size_t spillable_bytes() const override {
    return window_states_.spillable_bytes() + spillable_row_bytes();
  }

  // The rows go first, because the very next row may need any of the window states back.
  void spill() override { spillable_row_bytes() > 0 ? sorter_.spill() : window_states_.spill(); }

  bool has_spilled() const override {
    return window_states_.has_spilled() || sorter_.has_spilled();
  }

  // They are stored as rows in the node's queue, in the epoch of their own time. No row is late in
  // that, and the shard's watermark need not go back for them.
  void snapshot_state(Snapshot& snapshot) override {
    window_states_.snapshot_state(snapshot);
    sorter_.snapshot_joined(queued_rows_header, snapshot);
  }

  void restore_state(uint64_t resident, std::string_view key, std::string_view window_states,
                     PinnedChunks& chunks) override {
    window_states_.restore_state(resident, key, window_states, chunks);
  }

  std::vector<Batch::RowRange> take_leftovers() override { return window_states_.take_leftovers(); }

 private:
  static constexpr size_t kMaxTakenBytes = size_t{1} << 20;

  // Returns 0 if the rows are too few to be worth a task.
  size_t spillable_row_bytes() const {
    if (spilling_.area == nullptr) return 0;
    const size_t bytes = sorter_.spillable_bytes();
    return bytes >= spilling_.area->policy().min_batch_bytes / spilling_.shards ? bytes : 0;
  }

  SlabAllocator& allocator_;
  const ShardSpilling spilling_;
  const Windowing windowing_;
  ShardMemory& window_states_;
  TimeSorter sorter_;
  // Kept only to save allocating it for each row.
  std::string span_;
};

}  // namespace streambox
