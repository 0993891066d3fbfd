#include "engine/lock_profile.h"

#include <pthread.h>

#include <algorithm>
#include <unordered_map>

namespace {

using Clock = std::chrono::steady_clock;

// When a mutex was last requested, and how often and for how long it has been held.
struct Holds {
  Clock::time_point since;
  uint64_t count = 0;
  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds longest{};
};

std::unordered_map<const pthread_mutex_t*, Holds>& holds_by_mutex() {
  static std::unordered_map<const pthread_mutex_t*, Holds> holds;
  return holds;
}

}  // namespace

// With --wrap=f, the linker sends every call of f to __wrap_f, and __real_f names the original.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
extern "C" int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
extern "C" int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);

extern "C" int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  Holds& holds = holds_by_mutex()[mutex];
  holds.since = Clock::now();
  return __real_pthread_mutex_lock(mutex);
}

extern "C" int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  const Clock::time_point now = Clock::now();
  Holds& holds = holds_by_mutex()[mutex];
  ++holds.count;
  holds.total += now - holds.since;
  holds.longest = std::max(holds.longest, now - holds.since);
  return __real_pthread_mutex_unlock(mutex);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

streambox::LockProfile streambox::LockProfile::take() {
  LockProfile profile;
  for (const auto& [mutex, holds] : holds_by_mutex()) {
    profile.acquisitions += holds.count;
    profile.busiest_held = std::max(profile.busiest_held, holds.total);
    profile.longest_hold = std::max(profile.longest_hold, holds.longest);
  }
  holds_by_mutex().clear();
  return profile;
}
