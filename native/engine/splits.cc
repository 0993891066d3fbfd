#include "engine/splits.h"

#include <algorithm>

namespace streambox {
namespace {

using namespace std::chrono_literals;

constexpr Instant::duration kShortestPoll = 1ms;
constexpr Instant::duration kLongestPoll = 16ms;
// Keeps a split whose watermark is stuck from starving the others.
constexpr Instant::duration kOverdueAfter = 200ms;

}  // namespace

Timestamp Splits::watermark() const {
  if (stage_ != Stage::kReading || next_split_ < split_count_) return kMinTimestamp;
  Timestamp least = kMaxTimestamp;
  for (const Split& split : open_) least = std::min(least, split.watermark);
  return least;
}

std::optional<Splits::Candidate> Splits::candidate(Instant now, Timestamp limit) const {
  const auto ready = [now](Instant ready_at, Timestamp watermark, size_t index) {
    return Candidate{ready_at < now - kOverdueAfter ? ready_at : Instant::max(), watermark,
                     ready_at, index};
  };
  std::optional<Candidate> best;
  for (size_t index = 0; index < open_.size(); ++index) {
    const Split& split = open_[index];
    if (split.running || split.ready_at > now || split.watermark > limit) continue;
    const Candidate next = ready(split.ready_at, split.watermark, index);
    if (!best || next < *best) best = next;
  }
  if (!best && kMinTimestamp <= limit &&
      (stage_ == Stage::kUnsplit || next_split_ < split_count_)) {
    best = ready(last_served_, kMinTimestamp, open_.size());
  }
  return best;
}

void Splits::add_residual(const Residual& residual, uint64_t lane, Instant now) {
  open_.push_back({next_residual_++, residual.watermark, false, now + residual.delay,
                   residual.delay, residual.rows, lane});
}

void Splits::claim(const Candidate& candidate, Task& task) {
  task.epoch = watermark();
  if (stage_ == Stage::kUnsplit) {
    stage_ = Stage::kSplitting;
    task.kind = TaskKind::kSplitSource;
    return;
  }
  if (candidate.index == open_.size()) open_.push_back({.id = next_split_++});
  Split& split = open_[candidate.index];
  split.running = true;
  task.kind = split.residual ? TaskKind::kResume : TaskKind::kReadSplit;
  task.split = split.id;
  task.lane = split.lane;
  if (split.residual) {
    task.epoch = split.watermark;
    task.inputs.emplace_back(split.residual);
  }
}

void Splits::retire(const Task& task, const Outcome& outcome, Instant now) {
  last_served_ = now;
  if (task.kind == TaskKind::kSplitSource) {
    stage_ = Stage::kReading;
    split_count_ = outcome.split_count;
    while (origin_ == Origin::kUnboundedSource && next_split_ < split_count_) {
      open_.push_back({.id = next_split_++, .ready_at = now});
    }
    return;
  }
  const auto split = std::ranges::find(open_, task.split, &Split::id);
  if (split->residual || outcome.watermark >= kMaxTimestamp) {
    open_.erase(split);
    return;
  }
  split->running = false;
  split->watermark = std::max(split->watermark, outcome.watermark);
  split->poll_interval = outcome.caught_up
                             ? std::clamp(2 * split->poll_interval, kShortestPoll, kLongestPoll)
                             : Instant::duration::zero();
  split->ready_at = now + split->poll_interval;
}

std::optional<Instant> Splits::next_poll(Instant now) const {
  std::optional<Instant> next;
  for (const Split& split : open_) {
    if (split.ready_at > now) next = std::min(next.value_or(Instant::max()), split.ready_at);
  }
  return next;
}

Timestamp Splits::watermark_of(uint32_t open_split) const {
  return std::ranges::find(open_, open_split, &Split::id)->watermark;
}

bool Splits::has_caught_up_split() const {
  return std::ranges::any_of(open_, [](const Split& split) { return split.poll_interval > 0s; });
}

}  // namespace streambox
