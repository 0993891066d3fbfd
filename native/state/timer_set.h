#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory_resource>
#include <string>
#include <string_view>
#include <utility>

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

  // Whether it holds the watermark before its firing time. For a processing-time timer, any hold
  // counts as early.
  bool holds_early() const { return hold < (domain == TimeDomain::kEvent ? time : kMaxTimestamp); }
  bool operator==(const Timer&) const = default;
};

// The timers of one key and window, by name. Most sets only ever have one timer, with a short name,
// which is stored inline. A set that needs more makes an index, which from then on has all its
// timers. Not thread-safe; borrows its memory.
class TimerSet {
 public:
  explicit TimerSet(std::pmr::memory_resource* memory) : memory_(memory) {}
  TimerSet(const TimerSet&) = delete;
  TimerSet& operator=(const TimerSet&) = delete;
  ~TimerSet() {
    if (form_ == Form::kIndexed) drop_index();
  }

  bool empty() const { return size() == 0; }
  size_t size() const {
    return form_ == Form::kIndexed ? indexed_size() : size_t{form_ == Form::kSingle};
  }

  // Replaces any timer of that name. Returns false if that changed nothing.
  bool set(std::string_view name, Timer timer) {
    if (!is_single(name)) return set_other(name, timer);
    if (single() == timer) return false;
    set_single(timer);
    return true;
  }
  void clear(std::string_view name);

  bool has_any(TimeDomain domain) const {
    if (form_ == Form::kIndexed) return has_indexed(domain);
    return form_ == Form::kSingle && domain_ == domain;
  }
  // Returns the time of the domain's earliest timer, or kMaxTimestamp if there is none.
  Timestamp earliest(TimeDomain domain) const {
    if (!has_any(domain)) return kMaxTimestamp;
    return form_ == Form::kSingle ? times_.time : earliest_indexed(domain);
  }
  // Whether any timer holds the watermark, at however late a time.
  bool holds_watermark() const {
    if (form_ == Form::kIndexed) return any_indexed_timer_holds();
    return form_ == Form::kSingle && single().holds_watermark();
  }
  // Returns the earliest watermark hold, or kMaxTimestamp. It leaves out an event-time timer's hold
  // unless that is before the firing time, since the firing time holds the watermark already.
  Timestamp hold() const {
    if (form_ == Form::kIndexed) return indexed_hold();
    return form_ == Form::kSingle && single().holds_early() ? times_.hold : kMaxTimestamp;
  }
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

  enum class Form : uint8_t { kEmpty, kSingle, kIndexed };

  struct Times {
    Timestamp time;
    Timestamp hold;
  };

  // This fills the object's last word.
  static constexpr size_t kMaxInlineNameBytes = 13;

  Timer single() const { return {domain_, times_.time, times_.hold}; }
  std::string_view single_name() const { return {name_.data(), name_size_}; }

  // Whether the set has one timer, stored inline, with this name. The predicate keeps the
  // comparison of a few bytes from becoming a call to memcmp().
  bool is_single(std::string_view name) const {
    return form_ == Form::kSingle && std::ranges::equal(name, single_name(), std::equal_to<>());
  }

  void set_single(Timer timer) {
    times_ = {timer.time, timer.hold};
    domain_ = timer.domain;
  }

  // Does what set() does, for any name but that of the inline timer.
  bool set_other(std::string_view name, Timer timer);

  // These require an index.
  size_t indexed_size() const;
  bool has_indexed(TimeDomain domain) const;
  Timestamp earliest_indexed(TimeDomain domain) const;
  bool any_indexed_timer_holds() const;
  Timestamp indexed_hold() const;
  void drop_index();

  std::pmr::memory_resource* memory_;
  // `form_` says which of these is in use. The set owns its index.
  union {
    Times times_{};
    Index* index_;
  };
  std::array<char, kMaxInlineNameBytes> name_{};
  uint8_t name_size_ = 0;
  TimeDomain domain_ = TimeDomain::kEvent;
  Form form_ = Form::kEmpty;
};

}  // namespace streambox
