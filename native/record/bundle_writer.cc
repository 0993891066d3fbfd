#include "record/bundle_writer.h"

#include <algorithm>
#include <stdexcept>

namespace streambox {

BundleWriter::BundleWriter(SlabAllocator& allocator, size_t slab_bytes, BundleSink sink,
                           Structure structure)
    : allocator_(allocator),
      slab_bytes_(slab_bytes),
      sink_(std::move(sink)),
      structure_(structure) {}

void BundleWriter::start_span(Window window, std::string_view pane) {
  window_ = std::move(window);
  pane_ = pane;
  span_open_ = false;
}

BundleWriter::UniformRows BundleWriter::append_uniform_rows(std::span<const Timestamp> timestamps,
                                                            size_t key_bytes, size_t value_bytes) {
  const size_t needed = row_bytes(key_bytes, value_bytes);
  if (needed > room_ || !span_open_) make_room(needed);
  const size_t count = std::min(timestamps.size(), room_ / needed);
  Row* const first = rows() + row_count_;
  room_ -= count * needed;
  row_count_ += static_cast<uint32_t>(count);
  const size_t arena_stride = needed - sizeof(Row);
  char* const arena = take_from_arena(count * arena_stride);

  // The word of a long field has its distance from its row, which changes by `step` with each row.
  struct FieldLayout {
    StridedFields fields;
    uint64_t word = 0;
    uint64_t step = 0;
  };
  const auto place_all = [&](size_t bytes, uint64_t& first_word, char* in_arena) -> FieldLayout {
    if (bytes <= Row::kInlineBytes) return {{reinterpret_cast<char*>(&first_word), sizeof(Row)}};
    return {{in_arena, arena_stride},
            Row::arena_word(bytes, in_arena - reinterpret_cast<char*>(first)),
            arena_stride - sizeof(Row)};
  };
  const FieldLayout key = place_all(key_bytes, first->key_word, arena);
  const FieldLayout value =
      place_all(value_bytes, first->value_word, arena + arena_bytes(key_bytes));
  const int64_t size_codes = size_code(key_bytes) * 16 + size_code(value_bytes);
  for (size_t i = 0; i < count; ++i) {
    first[i] = {timestamps[i] * 256 + size_codes, key.word + i * key.step,
                value.word + i * value.step};
  }
  return {count, key.fields, value.fields};
}

void BundleWriter::flush() {
  if (row_count_ == 0) return;
  *reinterpret_cast<BundleHeader*>(slab_.data()) = {row_count_,
                                                    static_cast<uint32_t>(spans_.size())};
  std::ranges::copy(spans_, reinterpret_cast<SpanRecord*>(rows() + row_count_));
  spans_.clear();
  span_open_ = false;
  row_count_ = 0;
  room_ = 0;
  sink_(std::make_shared<const Bundle>(std::move(slab_)));
}

// This is called only when the next row needs a new span, a new slab or both.
void BundleWriter::make_room(size_t needed_bytes) {
  const size_t new_span_bytes = span_bytes(window_, pane_);
  if (needed_bytes + new_span_bytes > room_) {
    flush();
    const size_t min_bytes = sizeof(BundleHeader) + new_span_bytes + needed_bytes;
    if (min_bytes > kMaxBundleBytes) {
      throw std::length_error("a record of " + std::to_string(needed_bytes) +
                              " bytes is over the limit of 1 GiB");
    }
    slab_ = allocator_.allocate(std::max(min_bytes, slab_bytes_), structure_);
    arena_begin_ = slab_.size();
    room_ = slab_.size() - sizeof(BundleHeader);
  }
  spans_.push_back(SpanRecord::make(
      row_count_, window_, pane_, [this](std::string_view bytes) { return copy_to_arena(bytes); }));
  room_ -= new_span_bytes;
  span_open_ = true;
}

uint32_t BundleWriter::copy_to_arena(std::string_view bytes) {
  copy_field(take_from_arena(bytes.size()), bytes);
  return static_cast<uint32_t>(arena_begin_);
}

}  // namespace streambox
