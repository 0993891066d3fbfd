#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace streambox {

// Independent parts of one thread's work, which idle threads may take and run in parallel.
// Thread-safe.
class SharedWork {
 public:
  explicit SharedWork(std::vector<std::function<void()>> parts) : parts_(std::move(parts)) {}

  bool any_untaken() const;
  // Runs parts until none is left to take. An exception from a part is kept for finish().
  void help();
  // Calls help(), and waits for the parts that other threads have taken. Rethrows the first
  // failure.
  void finish();

 private:
  const std::vector<std::function<void()>> parts_;
  mutable std::mutex mutex_;
  std::condition_variable all_done_;
  size_t taken_ = 0;
  size_t done_ = 0;
  std::exception_ptr failure_;
};

}  // namespace streambox
