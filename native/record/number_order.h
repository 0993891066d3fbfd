#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace streambox {

// From any address, aligned or not.
inline uint64_t load_word(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Maps a word to one that sorts, unsigned, as Java's Long.compare or Double.compare would have it.
inline uint64_t order_key(uint64_t word, bool is_real) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (!is_real) return word ^ kSign;
  if (std::isnan(std::bit_cast<double>(word))) return UINT64_MAX;
  return (word & kSign) != 0 ? ~word : word ^ kSign;
}

}  // namespace streambox
