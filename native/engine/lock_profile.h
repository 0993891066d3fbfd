#pragma once

#include <chrono>
#include <cstdint>

// Counts and times every mutex of a program that is linked with --wrap for pthread_mutex_lock and
// pthread_mutex_unlock. For benchmarks that run on one thread.

namespace streambox {

struct LockProfile {
  uint64_t acquisitions = 0;
  // The total time for which the busiest mutex was held, which is what limits the speed-up from
  // more threads.
  std::chrono::nanoseconds busiest_held{};
  // The longest single hold of any mutex. It includes whatever the kernel did meanwhile.
  std::chrono::nanoseconds longest_hold{};

  // Returns the profile of all that has happened since the last call.
  static LockProfile take();
};

}  // namespace streambox
