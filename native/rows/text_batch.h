#pragma once

#include <span>
#include <string_view>

#include "record/bundle.h"
#include "rows/column_batch.h"
#include "rows/column_builders.h"

namespace streambox {

// A batch of text records, such as JSON objects or lines of CSV, and the fields that they have been
// converted to. For one thread at a time; borrows the fields and the allocator.
class TextBatch final : public ColumnBatch {
 public:
  // The columns are a BOOLEAN that says whether the record was converted, a STRING that is the
  // record, and then the fields. Only a converted record has those.
  static constexpr size_t kIsConvertedColumn = 0;
  static constexpr size_t kRecordColumn = 1;
  static constexpr size_t kFirstFieldColumn = 2;

  TextBatch(std::span<const Field> fields, SlabAllocator& allocator);

  // Sets the window and pane to those of `span`, which is borrowed. The batch must be empty.
  void start_span(const Span& span) { span_ = &span; }

  bool is_full() const { return size_ == kMaxBatchRows; }
  // Adds a record that is not converted yet, and borrows it until clear().
  void add(std::string_view record, Timestamp timestamp) {
    records_[size_] = record;
    timestamps_[size_] = timestamp;
    is_converted_[size_++] = 0;
  }
  void clear() { size_ = 0; }

  std::string_view record(size_t row) const { return records_[row]; }
  // The caller resets these once it has added the records, and sets each row that it converts.
  ColumnBuilders& fields() { return fields_; }
  void mark_converted(size_t row) { is_converted_[row] = 1; }
  bool is_converted(size_t row) const { return is_converted_[row] != 0; }

  size_t size() const override { return size_; }
  const Window& window() const override { return span_->window; }
  std::string_view pane() const override { return span_->pane; }
  // Throws std::invalid_argument for a field of a record that was not converted.
  ColumnVector column(size_t index, Selection rows, ScratchArena& arena) override;
  const Timestamp* timestamps(Selection /*rows*/, ScratchArena& /*arena*/) override {
    return timestamps_;
  }

 private:
  ColumnBuilders fields_;
  const Span* span_ = nullptr;
  // This holds the three arrays below, which have an element for each row.
  ScratchArena arena_;
  std::string_view* const records_;
  Timestamp* const timestamps_;
  int64_t* const is_converted_;
  size_t size_ = 0;
};

}  // namespace streambox
