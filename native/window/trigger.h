#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/timestamp.h"

namespace streambox {

// A tree of Beam triggers. `parts` are the subtriggers. kEndOfWindow is AfterWatermark: its first
// part gives the early firings, and an optional second part the late ones. kAll, kAny and kEach are
// AfterAll, AfterFirst and AfterEach, and kAlways is Reshuffle's trigger. kProcessingTime fires
// once the first element's processing time, put through `time_steps`, has passed.
struct TriggerSpec {
  enum class Kind {
    kDefault,
    kNever,
    kAlways,
    kElementCount,
    kProcessingTime,
    kEndOfWindow,
    kRepeat,
    kAll,
    kAny,
    kEach,
    kOrFinally,
  };

  // Adds `delay`, and then if there is a `period`, rounds up to `offset` plus a multiple of it.
  struct TimeStep {
    Timestamp delay = 0;
    Timestamp period = 0;
    Timestamp offset = 0;
  };

  Kind kind = Kind::kDefault;
  std::vector<TriggerSpec> parts;
  int64_t element_count = 0;
  std::vector<TimeStep> time_steps;
};

// Decides when a window fires. A Trigger is immutable: each window's progress is in a State, which
// has a word for each node of the trigger's tree, and which the caller owns.
class Trigger {
 public:
  using State = std::span<int64_t>;

  // What the trigger is told of the window and the clocks.
  struct Context {
    // Whether the watermark has passed the end of the window.
    bool past_end;
    Timestamp processing_time;
    bool has_new_elements = false;
  };

  // The value that each word of a new window's state must have.
  static constexpr int64_t kInitial = INT64_MIN;

  // Throws std::invalid_argument if a trigger has the wrong number of parts or a bad time step.
  explicit Trigger(const TriggerSpec& spec);

  size_t state_words() const { return is_stateless_ ? 0 : nodes_.size(); }

  void add_elements(State state, int64_t count, Context now) const { add(0, state, count, now); }
  bool is_ready(State state, Context now) const { return ready(0, state, now); }
  // Advances the state past a firing. Requires that is_ready() is true.
  void fire(State state, Context now) const { fire(0, state, now); }
  bool is_finished(State state) const { return finished(0, state); }

  // Returns the earliest processing time, from now on, whose passing may make the trigger ready.
  // Returns kMaxTimestamp if there is none.
  Timestamp next_deadline(State state, Context now) const;

  // To merge windows, call absorb() with the state of each of the others, and then finish_merge().
  // `is_new_window` says that the merged window differs from all those that were merged.
  void absorb(State state, State other) const;
  void finish_merge(State state, Context now, bool is_new_window) const;

 private:
  using Kind = TriggerSpec::Kind;

  // One trigger of the tree, which is unrelated to a node of the engine's plan. The nodes are
  // stored in preorder, so a subtree is a range of indexes.
  struct Node {
    Kind kind;
    int64_t element_count;
    std::vector<TriggerSpec::TimeStep> time_steps;
    std::vector<size_t> parts;
    size_t subtree_end;
  };

  size_t flatten(const TriggerSpec& spec);
  bool finished(size_t node, State state) const;
  size_t current_part(size_t node, State state) const;
  void add(size_t node, State state, int64_t count, Context now) const;
  bool ready(size_t node, State state, Context now) const;
  void fire(size_t node, State state, Context now) const;
  // Recomputes the words of a subtree's composite triggers from those of their parts, after a
  // merge.
  void recompute(size_t node, State state, Context now) const;
  // These two put a whole subtree in its initial state, or mark all of it as finished.
  void restart(size_t node, State state) const;
  void finish(size_t node, State state) const;

  std::vector<Node> nodes_;
  bool is_stateless_ = false;
};

}  // namespace streambox
