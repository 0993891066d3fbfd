#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "record/bundle.h"
#include "record/bundle_layout.h"

namespace streambox {

using BundleSink = std::function<void(BundleRef)>;

// Packs rows into bundles, and hands each bundle to a sink as it fills. Rows grow from the front of
// a slab, and long fields from its end, in the arena. Rows that have not been flushed are discarded
// with the writer. Not thread-safe; borrows the allocator.
class BundleWriter {
 public:
  // Slabs are `slab_bytes` long, or longer for a row that needs it. `structure` says what they are
  // for, which decides their tier of memory.
  BundleWriter(SlabAllocator& allocator, size_t slab_bytes, BundleSink sink,
               Structure structure = Structure::kRecords);

  // Sets the window and pane of the rows that follow. They start as the global window and no pane.
  void start_span(Window window, std::string_view pane);

  // Does what start_span() does, but stays in the current span if that has the same window and
  // pane.
  void continue_span(const Window& window, std::string_view pane) {
    if (window != window_ || pane != pane_) start_span(window, pane);
  }

  // The room that a row takes in a bundle.
  static size_t row_bytes(size_t key_bytes, size_t value_bytes) {
    return sizeof(Row) + arena_bytes(key_bytes) + arena_bytes(value_bytes);
  }

  // The room that a span takes in a bundle, besides its rows.
  static size_t span_bytes(const Window& window, std::string_view pane) {
    return sizeof(SpanRecord) + window.encoded.size() + pane.size();
  }

  void append(Timestamp timestamp, std::string_view key, std::string_view value) {
    char* destination = append_uninitialized(timestamp, key, value.size());
    copy_field(destination, value);
  }

  void append_copy(const Row& row) {
    if (row.has_inline_key() && row.has_inline_value()) {
      append_word_rows(1)[0] = row;
    } else {
      append(row.timestamp(), row.key(), row.value());
    }
  }

  // Appends a row and returns where the caller must write its value before the next call.
  char* append_uninitialized(Timestamp timestamp, std::string_view key, size_t value_bytes) {
    const Fields fields = append_blank(timestamp, key.size(), value_bytes);
    copy_field(fields.key, key);
    return fields.value;
  }

  struct Fields {
    char* key;
    char* value;
  };

  // Whether a row can be appended without handing over the current bundle.
  bool has_room(size_t key_bytes, size_t value_bytes) const {
    return span_open_ && row_bytes(key_bytes, value_bytes) <= room_;
  }

  // Appends a row and returns where the caller must write its key and value. Until it has, it may
  // only append other rows for which there is room.
  Fields append_blank(Timestamp timestamp, size_t key_bytes, size_t value_bytes) {
    const size_t needed = row_bytes(key_bytes, value_bytes);
    if (needed > room_ || !span_open_) make_room(needed);
    room_ -= needed;
    Row* row = rows() + row_count_++;
    // The first word is Row::head: the timestamp, above four bits for each field's size.
    *row = {timestamp * 256 + size_code(key_bytes) * 16 + size_code(value_bytes), 0, 0};
    return {place(*row, row->key_word, key_bytes), place(*row, row->value_word, value_bytes)};
  }

  // Appends between one and `max_count` uninitialised rows. The caller must fill them with rows
  // whose key and value are both inline, that is, of at most eight bytes.
  std::span<Row> append_word_rows(size_t max_count) {
    if (sizeof(Row) > room_ || !span_open_) make_room(sizeof(Row));
    const size_t count = std::min(max_count, room_ / sizeof(Row));
    room_ -= count * sizeof(Row);
    row_count_ += static_cast<uint32_t>(count);
    return {rows() + row_count_ - count, count};
  }

  // One field of several rows. Each row's is `stride` bytes after that of the row before.
  struct StridedFields {
    char* first;
    size_t stride;
  };
  struct UniformRows {
    size_t count;
    StridedFields keys;
    StridedFields values;
  };

  // Appends a row for each of the leading `timestamps`, at least one, and as many as fit a bundle.
  // Their keys have one size, as do their values. The caller must write those before the next call.
  UniformRows append_uniform_rows(std::span<const Timestamp> timestamps, size_t key_bytes,
                                  size_t value_bytes);

  // Sets the size of the slabs after the current one.
  void set_slab_bytes(size_t bytes) { slab_bytes_ = bytes; }

  // Hands over the rows written so far, if any.
  void flush();

 private:
  static size_t arena_bytes(size_t field) { return field > Row::kInlineBytes ? field : 0; }
  static int64_t size_code(size_t field) {
    return field > Row::kInlineBytes ? Row::kInArena : static_cast<int64_t>(field);
  }
  static void copy_field(char* destination, std::string_view field) {
    if (field.size() == Row::kInlineBytes) {
      std::memcpy(destination, field.data(), Row::kInlineBytes);
    } else if (!field.empty()) {
      std::memcpy(destination, field.data(), field.size());
    }
  }

  Row* rows() { return reinterpret_cast<Row*>(slab_.data() + sizeof(BundleHeader)); }

  char* take_from_arena(size_t bytes) {
    arena_begin_ -= bytes;
    return reinterpret_cast<char*>(slab_.data()) + arena_begin_;
  }

  // Returns where to write a field of `row`. That is `word` itself for a short field. A long field
  // gets room in the arena, and `word` is set to point there.
  char* place(const Row& row, uint64_t& word, size_t bytes) {
    if (bytes <= Row::kInlineBytes) return reinterpret_cast<char*>(&word);
    char* field = take_from_arena(bytes);
    word = Row::arena_word(bytes, field - reinterpret_cast<const char*>(&row));
    return field;
  }

  void make_room(size_t needed_bytes);
  // Returns the copy's offset in the slab.
  uint32_t copy_to_arena(std::string_view bytes);

  SlabAllocator& allocator_;
  size_t slab_bytes_;
  BundleSink sink_;
  const Structure structure_;

  Window window_;
  std::string pane_;
  // Whether `spans_` already has a record for the current window and pane.
  bool span_open_ = false;

  Slab slab_;
  std::vector<SpanRecord> spans_;
  uint32_t row_count_ = 0;
  size_t arena_begin_ = 0;
  // The bytes of the current slab that are still free.
  size_t room_ = 0;
};

}  // namespace streambox
