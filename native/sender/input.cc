#include "sender/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace streambox::send {
namespace {

[[noreturn]] void cannot_read(const std::string& name, int error) {
  throw std::system_error(error, std::generic_category(), "cannot read " + name);
}

int open_for_reading(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    cannot_read(path, EISDIR);
  }
  const int descriptor =
      path.empty() ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) cannot_read(path, errno);
  return descriptor;
}

}  // namespace

Input::Input(const std::string& path)
    : name_(path.empty() ? "standard input" : path), descriptor_(open_for_reading(path)) {
  struct stat status {};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    start_in_file_ = ::lseek(descriptor_, 0, SEEK_CUR);
  }
}

Input::~Input() { ::close(descriptor_); }

std::string Input::path() const {
  if (!is_file()) return "";
  std::error_code ignored;
  return std::filesystem::canonical("/proc/self/fd/" + std::to_string(descriptor_), ignored);
}

bool Input::wait(std::chrono::milliseconds timeout) const {
  if (is_file() || !preamble_.empty() || is_rereading()) return true;
  pollfd request{.fd = descriptor_, .events = POLLIN};
  return ::poll(&request, 1, static_cast<int>(timeout.count())) != 0;
}

size_t Input::read(char* into, size_t max_bytes) {
  if (!preamble_.empty()) {
    const size_t size = preamble_.copy(into, max_bytes);
    preamble_.erase(0, size);
    return size;
  }
  const size_t size = replay_buffer_ && is_rereading()
                          ? replay_buffer_->read(offset_, into, max_bytes)
                          : read_descriptor(into, max_bytes);
  offset_ += size;
  return size;
}

size_t Input::read_descriptor(char* into, size_t max_bytes) {
  for (;;) {
    const ssize_t size = ::read(descriptor_, into, max_bytes);
    if (size > 0 && replay_buffer_) replay_buffer_->append({into, static_cast<size_t>(size)});
    if (size >= 0) return size;
    if (errno != EINTR) cannot_read(name_, errno);
  }
}

void Input::discard_before(uint64_t offset) {
  if (replay_buffer_) replay_buffer_->discard_before(offset);
}

// Makes read() give `preamble`, such as the header of delimited text, and then the input from
// `offset` on. A regular file is read again, and a pipe's bytes come from replay_buffer_.
void Input::rewind(uint64_t offset, std::string preamble) {
  if (start_in_file_ &&
      ::lseek(descriptor_, *start_in_file_ + static_cast<off_t>(offset), SEEK_SET) < 0) {
    cannot_read(name_, errno);
  }
  offset_ = offset;
  preamble_ = std::move(preamble);
}

}  // namespace streambox::send
