#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

// RAII owners of descriptors and memory mappings. Their constructors throw std::system_error.

namespace streambox {

// Throws std::system_error for errno, as "could not ACTION: CAUSE".
[[noreturn]] void throw_errno(const char* action);

class Descriptor {
 public:
  // Takes the result of the system call that was to do `action`, and throws if it is negative.
  Descriptor(int result, const char* action);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Descriptor();

  int fd() const { return fd_; }

 private:
  int fd_;
};

// A memory mapping. It is page-aligned, and new pages are zero.
class MappedPages {
 public:
  explicit MappedPages(size_t bytes);
  // Maps a file, whose pages are shared with every other process that maps it.
  MappedPages(size_t bytes, const Descriptor& file);
  MappedPages(const MappedPages&) = delete;
  ~MappedPages();

  char* data() const { return data_; }
  size_t size() const { return bytes_; }

 private:
  MappedPages(size_t bytes, int flags, int fd);

  char* const data_;
  const size_t bytes_;
};

// An eventfd, whose descriptor is readable from signal() until clear(). Thread-safe.
class EventFd {
 public:
  EventFd();

  int fd() const { return event_.fd(); }
  void signal() const;
  void clear() const;

 private:
  const Descriptor event_;
};

// A timerfd, whose descriptor becomes readable once in each period. Thread-safe.
class PeriodicTimer {
 public:
  explicit PeriodicTimer(std::chrono::milliseconds period);

  int fd() const { return timer_.fd(); }
  // Whether the timer has expired since the last call.
  bool has_expired() const;
  // Makes the timer next expire no later than `delay` from now.
  void expire_within(std::chrono::milliseconds delay) const;

 private:
  const Descriptor timer_;
};

}  // namespace streambox
