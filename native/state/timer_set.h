#pragma once

#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>

#include "record/byte_io.h"
#include "record/timestamp.h"

namespace streambox {

enum class TimeDomain : uint8_t { kEvent = 0, kProcessing = 1 };

struct Timer {
  TimeDomain domain;
  Timestamp time;
  // The timestamp of the timer's outputs, at which it holds the watermark. It is at least
  // kMaxTimestamp for a timer that has no output timestamp.
  Timestamp hold;

  bool holds_watermark() const { return hold < kMaxTimestamp; }

  bool operator==(const Timer&) const = default;
};

// The timers of one key and window, by name. Not thread-safe; borrows its memory.
class TimerSet {
 public:
  explicit TimerSet(std::pmr::memory_resource* memory) : single_name_(memory) {}
  TimerSet(const TimerSet&) = delete;
  TimerSet& operator=(const TimerSet&) = delete;
  ~TimerSet();

  bool empty() const { return !has_any(TimeDomain::kEvent) && !has_any(TimeDomain::kProcessing); }

  size_t size() const;

  // Replaces any timer of that name. Returns false if that changed nothing.
  bool set(std::string_view name, Timer timer);
  void clear(std::string_view name);

  bool has_any(TimeDomain domain) const;
  // Returns the time of the domain's earliest timer, or kMaxTimestamp if there is none.
  Timestamp earliest(TimeDomain domain) const;
  // Whether any timer holds the watermark, at however late a time.
  bool holds_watermark() const {
    return single_ ? single_->holds_watermark() : index_ != nullptr && any_indexed_timer_holds();
  }
  // Returns the earliest watermark hold, or kMaxTimestamp. It leaves out an event-time timer's hold
  // unless that is before the firing time, since the firing time holds the watermark already.
  Timestamp hold() const;
  // Returns the name of the timer whose hold is the result of hold(). Requires that there is such a
  // timer.
  std::string_view name_of_hold() const;

  // Removes the domain's earliest timer, which must exist, and returns it with its name. Timers for
  // the same time go in order of name.
  std::pair<std::string, Timer> take_earliest(TimeDomain domain);

  // About how much memory the set takes beyond its own size.
  size_t held_bytes() const;

  void save(std::string& out) const;
  void restore(ByteReader& in);

 private:
  class Index;

  bool any_indexed_timer_holds() const;

  // Most sets never have a second timer, so a single timer is stored inline.
  std::pmr::string single_name_;
  std::optional<Timer> single_;
  // The set owns this index. It is made for the second timer, and from then on has all the timers.
  Index* index_ = nullptr;
};

}  // namespace streambox
