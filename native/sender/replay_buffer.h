#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

namespace streambox::send {

// Keeps the latest part of a stream of bytes, so that a pipe can be replayed. The bytes are in
// temporary files that are unlinked at once, and so disappear with the process. Throws
// std::system_error. Not thread-safe.
class ReplayBuffer {
 public:
  // Bytes are discarded a whole file at a time.
  static constexpr uint64_t kSegmentBytes = uint64_t{64} << 20;

  ReplayBuffer() = default;
  ReplayBuffer(const ReplayBuffer&) = delete;
  ReplayBuffer& operator=(const ReplayBuffer&) = delete;
  ~ReplayBuffer();

  // How many bytes have been appended.
  uint64_t end() const { return end_; }
  void append(std::string_view bytes);
  // Reads at least one byte. `offset` must be before end(), and must not have been discarded.
  size_t read(uint64_t offset, char* into, size_t max_bytes) const;
  void discard_before(uint64_t offset);

 private:
  // The descriptors of the files. The first file begins at the stream's offset start_.
  std::deque<int> segments_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

}  // namespace streambox::send
