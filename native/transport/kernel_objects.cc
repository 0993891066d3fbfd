#include "transport/kernel_objects.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace streambox {
namespace {

timespec to_timespec(std::chrono::milliseconds time) {
  return {time.count() / 1000, time.count() % 1000 * 1'000'000};
}

}  // namespace

void throw_errno(const char* action) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "could not " + std::string(action));
}

Descriptor::Descriptor(int result, const char* action) : fd_(result) {
  if (result < 0) throw_errno(action);
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

MappedPages::MappedPages(size_t bytes) : MappedPages(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1) {}

MappedPages::MappedPages(size_t bytes, const Descriptor& file)
    : MappedPages(bytes, MAP_SHARED, file.fd()) {}

MappedPages::MappedPages(size_t bytes, int flags, int fd)
    : data_(static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, fd, 0))),
      bytes_(bytes) {
  if (data_ == MAP_FAILED) throw_errno("map memory");
}

MappedPages::~MappedPages() { munmap(data_, bytes_); }

EventFd::EventFd() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd") {}

void EventFd::signal() const { eventfd_write(fd(), 1); }

void EventFd::clear() const {
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
}

PeriodicTimer::PeriodicTimer(std::chrono::milliseconds period)
    : timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "make a timer") {
  const itimerspec schedule{to_timespec(period), to_timespec(period)};
  if (timerfd_settime(fd(), 0, &schedule, nullptr) != 0) throw_errno("set a timer");
}

bool PeriodicTimer::has_expired() const {
  uint64_t expirations = 0;
  return read(fd(), &expirations, sizeof expirations) > 0;
}

void PeriodicTimer::expire_within(std::chrono::milliseconds delay) const {
  itimerspec schedule{};
  timerfd_gettime(fd(), &schedule);
  const auto left = std::chrono::seconds(schedule.it_value.tv_sec) +
                    std::chrono::nanoseconds(schedule.it_value.tv_nsec);
  if (left <= delay) return;
  schedule.it_value = to_timespec(delay);
  timerfd_settime(fd(), 0, &schedule, nullptr);
}

}  // namespace streambox
