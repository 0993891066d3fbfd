#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/host.h"

namespace streambox {

// A host whose idle threads sleep on a condition variable, by the real clock. Thread-safe.
class ParkingHost final : public Host {
 public:
  Instant now() override { return std::chrono::steady_clock::now(); }

  Timestamp wall_time() override {
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(since_1970).count();
  }

  void wake_one() override {
    {
      const std::lock_guard lock(mutex_);
      signalled_ = true;
    }
    wake_up_.notify_one();
  }

  void wake_all() override {
    {
      const std::lock_guard lock(mutex_);
      over_ = true;
    }
    wake_up_.notify_all();
  }

  void park_until(Instant deadline) {
    std::unique_lock lock(mutex_);
    const auto woken = [this] { return signalled_ || over_; };
    if (deadline == Instant::max()) {
      wake_up_.wait(lock, woken);
    } else {
      wake_up_.wait_until(lock, deadline, woken);
    }
    signalled_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_up_;
  bool signalled_ = false;
  bool over_ = false;
};

}  // namespace streambox
