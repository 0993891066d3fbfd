#pragma once

#include <array>
#include <map>
#include <memory_resource>
#include <set>
#include <string>
#include <string_view>

#include "record/timestamp.h"

namespace streambox {

enum class TimeDomain : uint8_t { kEvent = 0, kProcessing = 1 };

struct Timer {
  TimeDomain domain;
  Timestamp time;
  // The timestamp of its outputs, which it holds the watermark at. Later than any, if it has none.
  Timestamp hold;

  bool operator==(const Timer&) const = default;
};

// The timers of one key and window, by name. Not thread-safe; borrows its memory.
class TimerSet {
 public:
  explicit TimerSet(std::pmr::memory_resource* memory)
      : by_name_(memory), queues_{Queue(memory), Queue(memory)}, early_holds_(memory) {}

  bool empty() const { return by_name_.empty(); }

  // Replaces any timer of that name.
  void set(std::string_view name, Timer timer);
  void clear(std::string_view name);

  bool has_any(TimeDomain domain) const { return !queue(domain).empty(); }
  // kMaxTimestamp if there is none.
  Timestamp earliest(TimeDomain domain) const;
  // The least hold, leaving out those that the timer's own event time implies.
  Timestamp hold() const { return early_holds_.empty() ? kMaxTimestamp : *early_holds_.begin(); }

  // Removes the earliest, which must exist. Those for one time go in order of name.
  std::pair<std::string, Timer> take_earliest(TimeDomain domain);

 private:
  using Queue = std::pmr::set<std::pair<Timestamp, std::string_view>>;

  const Queue& queue(TimeDomain domain) const { return queues_[static_cast<size_t>(domain)]; }
  Queue& queue(TimeDomain domain) { return queues_[static_cast<size_t>(domain)]; }
  void unlist(std::string_view name, const Timer& timer);

  std::pmr::map<std::pmr::string, Timer, std::less<>> by_name_;
  // These borrow their names from by_name_.
  std::array<Queue, 2> queues_;
  std::pmr::multiset<Timestamp> early_holds_;
};

}  // namespace streambox
