#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace streambox {

// Reads eight bytes from any address, aligned or not.
inline uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Maps a number's bits to a word whose unsigned order is that of Java's Double.compare, if
// `is_floating_point` says that the number is a double, or else of Long.compare.
inline uint64_t order_key(uint64_t word, bool is_floating_point) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (!is_floating_point) return word ^ kSign;
  if (std::isnan(std::bit_cast<double>(word))) return UINT64_MAX;
  return (word & kSign) != 0 ? ~word : word ^ kSign;
}

}  // namespace streambox
