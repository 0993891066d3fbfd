#pragma once

#include <chrono>
#include <cstddef>
#include <utility>

// Owners of what the kernel hands out. Constructors throw std::system_error.

namespace streambox {

// Throws std::system_error for errno, as "could not ACTION: CAUSE".
[[noreturn]] void throw_errno(const char* action);

class Descriptor {
 public:
  // Takes the result of the system call that was to do `action`.
  Descriptor(int result, const char* action);
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  ~Descriptor();

  int fd() const { return fd_; }

 private:
  int fd_;
};

// Page-aligned, and zero at first.
class MappedPages {
 public:
  explicit MappedPages(size_t bytes);
  // Shared with whoever else maps the file.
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

// Readable from ring() until silence(). Thread-safe.
class Bell {
 public:
  Bell();

  int fd() const { return event_.fd(); }
  void ring() const;
  void silence() const;

 private:
  const Descriptor event_;
};

// Readable once a period. Thread-safe.
class Ticker {
 public:
  explicit Ticker(std::chrono::milliseconds period);

  int fd() const { return timer_.fd(); }
  // Since it was last asked.
  bool has_ticked() const;
  // Has the next tick come no later than `delay` from now.
  void hasten(std::chrono::milliseconds delay) const;

 private:
  const Descriptor timer_;
};

}  // namespace streambox
