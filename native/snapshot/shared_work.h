#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace streambox {

// Independent pieces of one thread's work, which idle threads may take and run in parallel.
// Thread-safe.
class SharedWork {
 public:
  explicit SharedWork(std::vector<std::function<void()>> pieces) : pieces_(std::move(pieces)) {}

  bool any_untaken() const;
  // Runs pieces until none is left to take. An exception from a piece is kept for finish().
  void help();
  // Calls help(), and waits for the pieces that other threads have taken. Rethrows the first
  // failure.
  void finish();

 private:
  const std::vector<std::function<void()>> pieces_;
  mutable std::mutex mutex_;
  std::condition_variable all_done_;
  size_t taken_ = 0;
  size_t done_ = 0;
  std::exception_ptr failure_;
};

}  // namespace streambox
