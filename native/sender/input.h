#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "sender/replay_buffer.h"

namespace streambox::send {

// The file or standard input that streambox-send reads, and reads again for a replay. It is opened
// before connecting, so that a wrong path does not disturb the job. Offsets count from the file
// position at which it was opened. Throws std::system_error. Not thread-safe.
class Input {
 public:
  // Opens standard input if `path` is empty.
  explicit Input(const std::string& path);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  // If false, the input is a pipe or a terminal, which can be read again only from a ReplayBuffer.
  bool is_file() const { return start_in_file_.has_value(); }
  // The file's absolute path. It is empty for a pipe, or for a file that has been deleted.
  std::string path() const;

  // Waits up to `timeout` for input. Returns false if read() would still have to wait.
  bool wait(std::chrono::milliseconds timeout) const;
  // Waits for some bytes, and returns how many it read. Returns 0 at the end of the input.
  size_t read(char* into, size_t max_bytes);
  uint64_t offset() const { return offset_; }

  // Makes a pipe keep what it reads in a ReplayBuffer, until discard_before() lets it go. It must
  // be called before the first read.
  void start_buffering() { replay_buffer_.emplace(); }
  bool is_buffering() const { return replay_buffer_.has_value(); }
  void discard_before(uint64_t offset);

  // Makes read() give `preamble`, such as the header of delimited text, and then the input from
  // `offset` on.
  void rewind(uint64_t offset, std::string preamble);

 private:
  size_t read_descriptor(char* into, size_t max_bytes);
  bool is_rereading() const { return replay_buffer_ && offset_ < replay_buffer_->end(); }

  const std::string name_;
  const int descriptor_;
  // The file position at which the input was opened. It is set only for a regular file.
  std::optional<off_t> start_in_file_;
  uint64_t offset_ = 0;
  std::string preamble_;
  std::optional<ReplayBuffer> replay_buffer_;
};

}  // namespace streambox::send
