#include "state/timer_set.h"

#include <array>
#include <map>
#include <set>
#include <utility>

namespace streambox {
namespace {

// Whether the timer holds the watermark before its firing time. For a processing-time timer, any
// hold counts as early.
bool holds_early(const Timer& timer) {
  return timer.hold < (timer.domain == TimeDomain::kEvent ? timer.time : kMaxTimestamp);
}

void put_timer(std::string& out, std::string_view name, const Timer& timer) {
  put_varint_sized(out, name);
  put_number(out, timer.domain);
  put_number(out, timer.time);
  put_number(out, timer.hold);
}

}  // namespace

// Most sets never have a second timer, so a set keeps its only timer in `single_`. It makes an
// Index for the second timer, and from then on the index has all the timers.
class TimerSet::Index {
 public:
  using Queue = std::pmr::set<std::pair<Timestamp, std::string_view>>;

  explicit Index(std::pmr::memory_resource* memory)
      : by_name_(memory), queues_{Queue(memory), Queue(memory)}, early_holds_(memory) {}

  const auto& by_name() const { return by_name_; }
  const Queue& queue(TimeDomain domain) const { return queues_[static_cast<size_t>(domain)]; }
  const Queue& early_holds() const { return early_holds_; }
  bool any_holds() const { return holding_count_ > 0; }

  bool set(std::string_view name, Timer timer) {
    auto named = by_name_.find(name);
    if (named == by_name_.end()) {
      named = by_name_.emplace(name, timer).first;
    } else if (named->second == timer) {
      return false;
    } else {
      remove_from_queues(name, std::exchange(named->second, timer));
    }
    queues_[static_cast<size_t>(timer.domain)].emplace(timer.time, named->first);
    if (holds_early(timer)) early_holds_.emplace(timer.hold, named->first);
    if (timer.holds_watermark()) ++holding_count_;
    return true;
  }

  std::optional<Timer> take(std::string_view name) {
    const auto named = by_name_.find(name);
    if (named == by_name_.end()) return std::nullopt;
    const Timer timer = named->second;
    remove_from_queues(name, timer);
    by_name_.erase(named);
    return timer;
  }

 private:
  void remove_from_queues(std::string_view name, const Timer& timer) {
    queues_[static_cast<size_t>(timer.domain)].erase({timer.time, name});
    if (holds_early(timer)) early_holds_.erase({timer.hold, name});
    if (timer.holds_watermark()) --holding_count_;
  }

  std::pmr::map<std::pmr::string, Timer, std::less<>> by_name_;
  // The queues, one for each time domain, and the holds borrow their names from by_name_.
  std::array<Queue, 2> queues_;
  Queue early_holds_;
  size_t holding_count_ = 0;
};

TimerSet::~TimerSet() {
  if (index_ != nullptr) single_name_.get_allocator().delete_object(index_);
}

size_t TimerSet::size() const {
  return index_ != nullptr ? index_->by_name().size() : size_t{single_.has_value()};
}

bool TimerSet::set(std::string_view name, Timer timer) {
  if (single_ && single_name_ != name) {
    auto allocator = single_name_.get_allocator();
    index_ = allocator.new_object<Index>(allocator.resource());
    index_->set(single_name_, *single_);
    single_.reset();
  }
  if (index_ != nullptr) return index_->set(name, timer);
  if (!single_) single_name_ = name;
  return std::exchange(single_, timer) != timer;
}

void TimerSet::clear(std::string_view name) {
  if (index_ != nullptr) {
    index_->take(name);
  } else if (single_name_ == name) {
    single_.reset();
  }
}

bool TimerSet::has_any(TimeDomain domain) const {
  return single_ ? single_->domain == domain : index_ != nullptr && !index_->queue(domain).empty();
}

Timestamp TimerSet::earliest(TimeDomain domain) const {
  if (!has_any(domain)) return kMaxTimestamp;
  return single_ ? single_->time : index_->queue(domain).begin()->first;
}

bool TimerSet::any_indexed_timer_holds() const { return index_->any_holds(); }

Timestamp TimerSet::hold() const {
  if (single_) return holds_early(*single_) ? single_->hold : kMaxTimestamp;
  return index_ == nullptr || index_->early_holds().empty() ? kMaxTimestamp
                                                            : index_->early_holds().begin()->first;
}

std::string_view TimerSet::name_of_hold() const {
  return single_ ? std::string_view(single_name_) : index_->early_holds().begin()->second;
}

std::pair<std::string, Timer> TimerSet::take_earliest(TimeDomain domain) {
  if (index_ == nullptr) {
    return {std::string(single_name_), std::exchange(single_, std::nullopt).value()};
  }
  const std::string name(index_->queue(domain).begin()->second);
  return {name, index_->take(name).value()};
}

size_t TimerSet::held_bytes() const {
  constexpr size_t kBytesPerTimer = 192;
  return index_ == nullptr ? 0 : sizeof(Index) + index_->by_name().size() * kBytesPerTimer;
}

void TimerSet::save(std::string& out) const {
  put_varint(out, size());
  if (single_) put_timer(out, single_name_, *single_);
  if (index_ == nullptr) return;
  for (const auto& [name, timer] : index_->by_name()) put_timer(out, name, timer);
}

void TimerSet::restore(ByteReader& in) {
  for (uint64_t left = in.varint(); left > 0; --left) {
    const std::string_view name = in.varint_sized();
    set(name, {in.number<TimeDomain>(), in.number<Timestamp>(), in.number<Timestamp>()});
  }
}

}  // namespace streambox
