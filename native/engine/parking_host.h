#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/system_host.h"

namespace streambox {

// A host whose idle threads sleep on a condition variable. Thread-safe.
class ParkingHost final : public SystemHost {
 public:
  void wake_one() override {
    {
      const std::lock_guard lock(mutex_);
      signalled_ = true;
    }
    wake_up_.notify_one();
  }

  // The engine calls this only when the job is over, so no thread sleeps after it.
  void wake_all() override {
    {
      const std::lock_guard lock(mutex_);
      over_ = true;
    }
    wake_up_.notify_all();
  }

  // Sleeps until the deadline, or until the engine wakes the thread.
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
