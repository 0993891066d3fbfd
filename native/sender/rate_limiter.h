#pragma once

#include <thread>

#include "streambox/sender.h"

namespace streambox::send {

// Limits a sender, which it borrows, to a rate in records a second. The first `unthrottled`
// records, which the job already has, are not limited and do not count towards the rate.
class RateLimiter {
 public:
  RateLimiter(Sender& sender, double rate, uint64_t unthrottled)
      : sender_(sender), rate_(rate), unthrottled_(unthrottled) {}

  // Returns when the next record is due. Before it sleeps it flushes the sender, so that earlier
  // records are not delayed.
  void acquire() {
    if (unthrottled_ > 0) {
      --unthrottled_;
      return;
    }
    if (records_ == 0) start_ = last_clock_reading_ = Clock::now();
    const std::chrono::duration<double> offset(static_cast<double>(records_++) / rate_);
    const Clock::time_point due = start_ + std::chrono::duration_cast<Clock::duration>(offset);
    // The clock is not read again for a record that was already due at its last reading.
    if (due <= last_clock_reading_) return;
    last_clock_reading_ = Clock::now();
    if (due <= last_clock_reading_) return;
    sender_.flush();
    std::this_thread::sleep_until(due);
    last_clock_reading_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Sender& sender_;
  const double rate_;
  uint64_t unthrottled_;
  uint64_t records_ = 0;
  Clock::time_point start_;
  Clock::time_point last_clock_reading_;
};

}  // namespace streambox::send
