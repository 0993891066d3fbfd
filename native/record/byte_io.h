#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "record/row.h"

// Functions that read and write the numbers and length-prefixed strings of which our byte formats
// are made.

namespace streambox {

// Consumes borrowed bytes from the front. Throws std::invalid_argument rather than pass their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  // Returns the bytes that have been consumed since rest() returned `earlier`.
  std::string_view since(std::string_view earlier) const {
    return earlier.substr(0, earlier.size() - rest_.size());
  }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw std::invalid_argument("the bytes end in the middle of a value");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // Reads a little-endian number.
  template <typename Number>
  Number number() {
    if constexpr (std::is_same_v<Number, bool>) return number<uint8_t>() != 0;
    Number value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  // Reads a 32-bit length, and returns that many bytes.
  std::string_view sized() { return take(number<uint32_t>()); }
  // Reads a varint length, and returns that many bytes.
  std::string_view varint_sized() { return take(varint()); }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto next = number<uint8_t>();
      if (shift == 63 && next > 1) break;
      value |= uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return value;
    }
    throw std::invalid_argument("a varint is longer than 64 bits");
  }

 private:
  std::string_view rest_;
};

template <typename Number>
void put_number(std::string& out, Number value) {
  out += bytes_of(value);
}

inline void put_sized(std::string& out, std::string_view bytes) {
  put_number(out, static_cast<uint32_t>(bytes.size()));
  out += bytes;
}

inline void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void put_varint_sized(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out += bytes;
}

}  // namespace streambox
