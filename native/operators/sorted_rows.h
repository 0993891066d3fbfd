#pragma once

#include <functional>

#include "operators/shard_memory.h"
#include "operators/time_sorter.h"

namespace streambox {

// Rows that a shard has put aside until their time comes. To whoever schedules the shard, this is
// the memory of those rows and of the shard's cells together.
//
// Not thread-safe; borrows the allocator, the area and the cells.
class SortedRows final : public ShardMemory {
 public:
  SortedRows(SlabAllocator& allocator, const ShardSpilling& spilling, const Windowing& windowing,
             ShardMemory& cells)
      : allocator_(allocator),
        spilling_(spilling),
        windowing_(windowing),
        cells_(cells),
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
  std::vector<Batch::Piece> take(const std::function<bool(Timestamp)>& is_due, size_t most_rows,
                                 size_t most_bytes) {
    std::string spans;
    for (size_t rows = 0;
         rows < most_rows && spans.size() < std::min(most_bytes, kMostTakenBytes) && !empty() &&
         is_due(earliest());
         ++rows) {
      sorter_.take(spans);
    }
    if (spans.empty()) return {};
    return {whole_piece(allocator_, Parcel(read_spans(allocator_, spans)), kMinTimestamp)};
  }

  size_t spillable_bytes() const override {
    return cells_.spillable_bytes() + spillable_row_bytes();
  }

  // The rows go first, because the very next row may need any of the cells back.
  void spill() override { spillable_row_bytes() > 0 ? sorter_.spill() : cells_.spill(); }

  bool has_spilled() const override { return cells_.has_spilled() || sorter_.has_spilled(); }

  // They are stored as rows in the node's queue, in the epoch of their own time. No row is late in
  // that, and the shard's watermark need not go back for them.
  void freeze(Snapshot& snapshot) override {
    cells_.freeze(snapshot);
    sorter_.freeze_joined(queued_rows_header, snapshot);
  }

  void thaw(uint64_t resident, std::string_view key, std::string_view cells,
            ParkedChunks& chunks) override {
    cells_.thaw(resident, key, cells, chunks);
  }

  std::vector<Batch::Piece> take_leftovers() override { return cells_.take_leftovers(); }

 private:
  static constexpr size_t kMostTakenBytes = size_t{1} << 20;

  // Returns 0 if the rows are too few to be worth a task.
  size_t spillable_row_bytes() const {
    if (spilling_.area == nullptr) return 0;
    const size_t bytes = sorter_.spillable_bytes();
    return bytes >= spilling_.area->policy().least_batch_bytes / spilling_.shards ? bytes : 0;
  }

  SlabAllocator& allocator_;
  const ShardSpilling spilling_;
  const Windowing windowing_;
  ShardMemory& cells_;
  TimeSorter sorter_;
  // Kept only to save allocating it for each row.
  std::string span_;
};

}  // namespace streambox
