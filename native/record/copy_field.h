#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace streambox {

namespace copy_internal {

// Copies between one and two Words' worth of bytes, by two moves that may overlap.
template <typename Word>
void copy_by_two_moves(std::string_view bytes, char* to) {
  const size_t last = bytes.size() - sizeof(Word);
  std::memcpy(to, bytes.data(), sizeof(Word));
  std::memcpy(to + last, bytes.data() + last, sizeof(Word));
}

// Copies at most 16 bytes, for which a call to memcpy costs more than the copy.
inline void copy_short(std::string_view bytes, char* to) {
  if (bytes.size() == 1) {
    *to = bytes[0];
  } else if (bytes.size() >= sizeof(uint64_t)) {
    copy_by_two_moves<uint64_t>(bytes, to);
  } else if (bytes.size() >= sizeof(uint32_t)) {
    copy_by_two_moves<uint32_t>(bytes, to);
  } else if (bytes.size() >= sizeof(uint16_t)) {
    copy_by_two_moves<uint16_t>(bytes, to);
  }
}

}  // namespace copy_internal

// Copies a key or value, and returns the end of the copy. The sizes of records vary, so memcpy's
// choice of a method by size is often mispredicted. The usual sizes are instead all copied by the
// same four moves, which may overlap.
inline char* copy_field(std::string_view field, char* to) {
  constexpr size_t kMoveBytes = 16;
  const size_t size = field.size();
  if (size < kMoveBytes) {
    copy_internal::copy_short(field, to);
    return to + size;
  }
  if (size > 4 * kMoveBytes) {
    std::memcpy(to, field.data(), size);
    return to + size;
  }
  const size_t last = size - kMoveBytes;
  const auto move = [&](size_t offset) {
    std::memcpy(to + offset, field.data() + offset, kMoveBytes);
  };
  move(0);
  move(std::min(kMoveBytes, last));
  move(std::min(2 * kMoveBytes, last));
  move(last);
  return to + size;
}

}  // namespace streambox
