#pragma once

#include <chrono>
#include <cstdint>
#include <string>

// The senders of the ingress benchmarks, and the loop that they are compared with. Each prints its
// findings as lines of a name and some numbers. A rate is in records a second, or 0 for no limit.

namespace streambox::load {

using Clock = std::chrono::steady_clock;

// The clock of Java's System.nanoTime().
inline int64_t now_nanos() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

// When the record of this number is due, for a stream that began at `start_nanos`.
inline int64_t due_nanos(int64_t start_nanos, uint64_t record, uint64_t rate) {
  if (rate == 0) return now_nanos();
  return start_nanos +
         static_cast<int64_t>(static_cast<double>(record) * 1e9 / static_cast<double>(rate));
}

// Computes the Yahoo Streaming Benchmark (YSB) in one hand-written loop. Prints "seconds" and a
// "checksum" of the results.
void run_fused_ysb(uint64_t records);
// Sends YSB's events to a job. Prints "started" with the time, and "closed" for each window, with
// its number and when its watermark was sent.
void send_ysb(const std::string& address, uint64_t records, uint64_t rate);
// Sends price quotes from `feeds` senders, which one thread serves in turn. Each quote carries the
// time at which it was due to be sent.
void send_quotes(const std::string& address, uint32_t feeds, uint64_t records, uint64_t rate);

}  // namespace streambox::load
