#include "state/timer_set.h"

namespace streambox {
namespace {

bool holds_early(const Timer& timer) {
  return timer.hold < (timer.domain == TimeDomain::kEvent ? timer.time : kMaxTimestamp);
}

}  // namespace

void TimerSet::set(std::string_view name, Timer timer) {
  auto named = by_name_.find(name);
  if (named == by_name_.end()) {
    named = by_name_.emplace(name, timer).first;
  } else if (named->second == timer) {
    return;
  } else {
    unlist(name, named->second);
    named->second = timer;
  }
  queue(timer.domain).emplace(timer.time, named->first);
  if (holds_early(timer)) early_holds_.insert(timer.hold);
}

void TimerSet::clear(std::string_view name) {
  const auto named = by_name_.find(name);
  if (named == by_name_.end()) return;
  unlist(name, named->second);
  by_name_.erase(named);
}

void TimerSet::unlist(std::string_view name, const Timer& timer) {
  queue(timer.domain).erase({timer.time, name});
  if (holds_early(timer)) early_holds_.erase(early_holds_.find(timer.hold));
}

Timestamp TimerSet::earliest(TimeDomain domain) const {
  return has_any(domain) ? queue(domain).begin()->first : kMaxTimestamp;
}

std::pair<std::string, Timer> TimerSet::take_earliest(TimeDomain domain) {
  const auto named = by_name_.find(queue(domain).begin()->second);
  std::pair<std::string, Timer> taken(named->first, named->second);
  unlist(taken.first, taken.second);
  by_name_.erase(named);
  return taken;
}

}  // namespace streambox
