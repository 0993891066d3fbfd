#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace streambox {

enum class LogLevel { kInfo = 0, kWarning = 1 };

// Receives log messages. It may be called from any thread.
using LogSink = std::function<void(LogLevel, std::string)>;

// A job's latest messages. The engine never calls into Java, so the host fetches them and writes
// them to its own log. Thread-safe.
class JobLog {
 public:
  struct Entry {
    // Entries are numbered from 1, so that a reader can tell what it has seen, and how much it has
    // missed.
    uint64_t number;
    LogLevel level;
    std::string text;
  };

  static constexpr size_t kMaxEntries = 64;

  void add(LogLevel level, std::string text) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() == kMaxEntries) entries_.pop_front();
    entries_.push_back({++count_, level, std::move(text)});
  }

  // Returns a sink that puts the step's name before each message. The sink borrows this log.
  LogSink sink_for(const std::string& step) {
    return [this, prefix = "Step '" + step + "': "](LogLevel level, const std::string& text) {
      add(level, prefix + text);
    };
  }

  std::vector<Entry> latest() const {
    const std::lock_guard lock(mutex_);
    return {entries_.begin(), entries_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  uint64_t count_ = 0;
};

}  // namespace streambox
