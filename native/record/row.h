#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "record/timestamp.h"

namespace streambox {

static_assert(std::endian::native == std::endian::little, "bundles are little-endian");

// One record, as laid out in a bundle (docs/dev/formats.md). A key or value of up to eight bytes is
// inline in its word, padded with zeros. A longer one is in the arena at the end of the bundle's
// slab, and its word holds its length and its distance from the row. So a row is valid only at its
// place in the bundle: pass it by reference, and keep the bundle alive.
struct Row {
  static constexpr uint32_t kInlineBytes = 8;
  static constexpr uint32_t kInArena = 15;

  // Timestamp << 8 | key size << 4 | value size, where a size is 0 to 8 or kInArena.
  int64_t head;
  uint64_t key_word;
  uint64_t value_word;

  // Makes a row whose key and value are each exactly eight bytes.
  static Row of_words(Timestamp timestamp, uint64_t key, uint64_t value) {
    return {timestamp * 256 + int64_t{kInlineBytes} * 16 + kInlineBytes, key, value};
  }

  // The word of a field that is in the arena, `distance` bytes after the start of its row.
  static uint64_t arena_word(uint64_t length, uint64_t distance) { return length << 32 | distance; }

  Timestamp timestamp() const { return head >> 8; }
  uint32_t key_size_code() const { return static_cast<uint32_t>(head >> 4) & 15; }
  uint32_t value_size_code() const { return static_cast<uint32_t>(head) & 15; }
  bool has_inline_key() const { return key_size_code() != kInArena; }
  bool has_inline_value() const { return value_size_code() != kInArena; }

  std::string_view key() const { return field(key_word, key_size_code()); }
  std::string_view value() const { return field(value_word, value_size_code()); }

 private:
  std::string_view field(const uint64_t& word, uint32_t size_code) const {
    if (size_code != kInArena) return {reinterpret_cast<const char*>(&word), size_code};
    return {reinterpret_cast<const char*>(this) + static_cast<uint32_t>(word), word >> 32};
  }
};

static_assert(sizeof(Row) == 24);

// The bytes of a trivial value, such as a number, for use as a field.
template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace streambox
