#include "sender/replay_buffer.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace streambox::send {
namespace {

[[noreturn]] void throw_buffering_error() {
  const int error = errno;
  throw std::system_error(
      error, std::generic_category(),
      "cannot keep unacknowledged input in " + std::filesystem::temp_directory_path().string());
}

// Makes a temporary file for the next kSegmentBytes of the input. It is unlinked at once, so that
// it disappears with the process.
int create_segment() {
  std::string path = std::filesystem::temp_directory_path() / "streambox-send-XXXXXX";
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) throw_buffering_error();
  ::unlink(path.c_str());
  return descriptor;
}

}  // namespace

ReplayBuffer::~ReplayBuffer() {
  for (const int segment : segments_) ::close(segment);
}

void ReplayBuffer::append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (end_ == start_ + segments_.size() * kSegmentBytes) segments_.push_back(create_segment());
    const size_t room = kSegmentBytes - end_ % kSegmentBytes;
    const ssize_t size = ::write(segments_.back(), bytes.data(), std::min(bytes.size(), room));
    if (size < 0) throw_buffering_error();
    bytes.remove_prefix(size);
    end_ += size;
  }
}

size_t ReplayBuffer::read(uint64_t offset, char* into, size_t max_bytes) const {
  const int segment = segments_.at((offset - start_) / kSegmentBytes);
  const ssize_t size =
      ::pread(segment, into, max_bytes, static_cast<off_t>(offset % kSegmentBytes));
  if (size <= 0) throw_buffering_error();
  return size;
}

void ReplayBuffer::discard_before(uint64_t offset) {
  for (; start_ + kSegmentBytes <= std::min(offset, end_); start_ += kSegmentBytes) {
    ::close(segments_.front());
    segments_.pop_front();
  }
}

}  // namespace streambox::send
