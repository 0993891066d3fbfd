#include "window/trigger.h"

#include <algorithm>
#include <stdexcept>

#include "window/windowing.h"

namespace streambox {
namespace {

// A node is one trigger in a tree of triggers, and its parts are its subtriggers. kEndOfWindow is
// AfterWatermark, with an early part and perhaps a late one. kAll, kAny and kEach are AfterAll,
// AfterFirst and AfterEach.
//
// The state has one word for each node. That word is kInitial, one of these two constants, an
// element count or a processing-time deadline.
constexpr int64_t kFinished = Trigger::kInitial + 1;
constexpr int64_t kFiredOnTime = Trigger::kInitial + 2;

bool has_valid_parts(const TriggerSpec& spec) {
  using enum TriggerSpec::Kind;
  const size_t parts = spec.parts.size();
  switch (spec.kind) {
    case kEndOfWindow:
      return parts == 1 || parts == 2;
    case kRepeat:
      return parts == 1;
    case kOrFinally:
      return parts == 2;
    case kAll:
    case kAny:
    case kEach:
      return parts > 0;
    default:
      return parts == 0;
  }
}

bool is_valid(const TriggerSpec::TimeStep& step) {
  const auto in_range = [](Timestamp time) { return time >= -kForever && time <= kForever; };
  return in_range(step.delay) && in_range(step.offset) && in_range(step.period) && step.period >= 0;
}

Timestamp deadline(const std::vector<TriggerSpec::TimeStep>& steps, Timestamp time) {
  for (const TriggerSpec::TimeStep& step : steps) {
    time += step.delay;
    // Before `offset` the remainder is negative and this waits a period longer, as Beam does.
    const Timestamp excess = step.period == 0 ? 0 : (time - step.offset) % step.period;
    if (excess != 0) time += step.period - excess;
    time = std::clamp(time, kMinTimestamp, kMaxTimestamp);
  }
  return time;
}

}  // namespace

Trigger::Trigger(const TriggerSpec& spec) {
  flatten(spec);
  is_stateless_ =
      spec.kind == Kind::kDefault || spec.kind == Kind::kNever || spec.kind == Kind::kAlways;
}

size_t Trigger::flatten(const TriggerSpec& spec) {
  if (!has_valid_parts(spec) || !std::ranges::all_of(spec.time_steps, is_valid)) {
    throw std::invalid_argument("a trigger has the wrong number of parts, or a time out of range");
  }

  const size_t index = nodes_.size();
  nodes_.push_back({spec.kind, spec.element_count, spec.time_steps, {}, 0});
  for (const TriggerSpec& part : spec.parts) {
    const size_t flattened = flatten(part);
    nodes_[index].parts.push_back(flattened);
  }
  nodes_[index].subtree_end = nodes_.size();
  return index;
}

bool Trigger::finished(size_t node, State state) const {
  return !is_stateless_ && state[node] == kFinished;
}

// Returns the part that is running. `node` is a trigger that runs its parts one at a time, and has
// not finished.
size_t Trigger::current_part(size_t node, State state) const {
  const std::vector<size_t>& parts = nodes_[node].parts;
  if (nodes_[node].kind == Kind::kEndOfWindow) {
    return state[node] == kFiredOnTime ? parts.back() : parts.front();
  }
  return *std::ranges::find_if(parts, [&](size_t part) { return !finished(part, state); });
}

void Trigger::add(size_t node, State state, int64_t count, Context now) const {
  if (finished(node, state)) return;
  const Node& trigger = nodes_[node];
  if (trigger.kind == Kind::kElementCount) {
    state[node] = std::max<int64_t>(state[node], 0) + count;
  } else if (trigger.kind == Kind::kProcessingTime) {
    if (state[node] == kInitial) state[node] = deadline(trigger.time_steps, now.processing_time);
  } else if (trigger.kind == Kind::kEach || trigger.kind == Kind::kEndOfWindow) {
    add(current_part(node, state), state, count, now);
  } else {
    for (const size_t part : trigger.parts) add(part, state, count, now);
  }
}

bool Trigger::ready(size_t node, State state, Context now) const {
  if (finished(node, state)) return false;
  const Node& trigger = nodes_[node];
  const auto is_ready = [&](size_t part) { return ready(part, state, now); };
  const auto is_done = [&](size_t part) { return finished(part, state) || is_ready(part); };
  switch (trigger.kind) {
    case Kind::kDefault:
      return now.past_end;
    case Kind::kNever:
      return false;
    case Kind::kAlways:
      return now.has_new_elements;
    case Kind::kElementCount:
      return state[node] >= trigger.element_count;
    case Kind::kProcessingTime:
      return state[node] != kInitial && now.processing_time > state[node];
    case Kind::kEndOfWindow:
      return (now.past_end && state[node] == kInitial) || is_ready(current_part(node, state));
    case Kind::kEach:
      return is_ready(current_part(node, state));
    case Kind::kAll:
      return std::ranges::all_of(trigger.parts, is_done);
    case Kind::kRepeat:
    case Kind::kAny:
    case Kind::kOrFinally:
      return std::ranges::any_of(trigger.parts, is_ready);
  }
  return false;
}

void Trigger::fire(size_t node, State state, Context now) const {
  const std::vector<size_t>& parts = nodes_[node].parts;
  switch (nodes_[node].kind) {
    case Kind::kDefault:
    case Kind::kNever:
    case Kind::kAlways:
      break;
    case Kind::kElementCount:
    case Kind::kProcessingTime:
    case Kind::kAll:
    case Kind::kAny:
      finish(node, state);
      break;
    case Kind::kEndOfWindow:
      restart(node, state);
      if (now.past_end) state[node] = parts.size() == 2 ? kFiredOnTime : kFinished;
      break;
    case Kind::kRepeat:
      fire(parts[0], state, now);
      if (finished(parts[0], state)) restart(node, state);
      break;
    case Kind::kEach:
      fire(current_part(node, state), state, now);
      if (finished(parts.back(), state)) finish(node, state);
      break;
    case Kind::kOrFinally:
      if (!ready(parts[1], state, now)) {
        fire(parts[0], state, now);
        if (!finished(parts[0], state)) break;
      }
      finish(node, state);
      break;
  }
}

Timestamp Trigger::next_deadline(State state, Context now) const {
  Timestamp next = kMaxTimestamp;
  for (size_t node = 0; node < state.size(); ++node) {
    if (nodes_[node].kind == Kind::kProcessingTime && state[node] >= now.processing_time) {
      next = std::min(next, state[node]);
    }
  }
  return next;
}

void Trigger::absorb(State state, State other) const {
  for (size_t node = 0; node < state.size(); ++node) {
    // kInitial and kFinished are less than any count or deadline. Counts add up, unless one has
    // finished. The earlier of two deadlines is kept. Any other trigger takes the lesser word.
    const auto [lesser, greater] = std::minmax({state[node], other[node]});
    if (nodes_[node].kind == Kind::kElementCount) {
      state[node] = lesser == kInitial ? greater : lesser == kFinished ? lesser : lesser + greater;
    } else if (nodes_[node].kind == Kind::kProcessingTime) {
      state[node] = lesser >= kMinTimestamp ? lesser : greater;
    } else {
      state[node] = lesser;
    }
  }
}

void Trigger::finish_merge(State state, Context now, bool is_new_window) const {
  // As on Beam's other runners, a new window inherits an element count that was reached, but not a
  // delay that has run out.
  for (size_t node = 0; is_new_window && node < state.size(); ++node) {
    if (nodes_[node].kind == Kind::kProcessingTime && finished(node, state)) state[node] = kInitial;
  }
  recompute(0, state, now);
}

// After a merge, recomputes the words of a subtree's composite triggers from those of their parts.
void Trigger::recompute(size_t node, State state, Context now) const {
  const Node& trigger = nodes_[node];
  if (trigger.parts.empty()) return;
  for (const size_t part : trigger.parts) recompute(part, state, now);
  const auto is_finished = [&](size_t part) { return finished(part, state); };
  if (trigger.kind == Kind::kEndOfWindow) {
    // The merged window may end later, and so have an on-time firing ahead of it again.
    if (!now.past_end) state[node] = kInitial;
    for (const size_t part : trigger.parts) {
      if (part != current_part(node, state) || is_finished(part)) restart(part, state);
    }
  } else if (trigger.kind == Kind::kRepeat) {
    if (is_finished(trigger.parts[0])) restart(node, state);
  } else {
    const bool needs_all = trigger.kind == Kind::kAll || trigger.kind == Kind::kEach;
    const bool done = needs_all ? std::ranges::all_of(trigger.parts, is_finished)
                                : std::ranges::any_of(trigger.parts, is_finished);
    state[node] = done ? kFinished : kInitial;
    if (trigger.kind != Kind::kEach || done) return;
    const size_t current = current_part(node, state);
    for (const size_t part : trigger.parts) {
      if (part > current) restart(part, state);
    }
  }
}

void Trigger::restart(size_t node, State state) const {
  std::ranges::fill(state.subspan(node, nodes_[node].subtree_end - node), kInitial);
}

void Trigger::finish(size_t node, State state) const {
  std::ranges::fill(state.subspan(node, nodes_[node].subtree_end - node), kFinished);
}

}  // namespace streambox
