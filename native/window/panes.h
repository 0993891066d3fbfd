#pragma once

#include <memory_resource>
#include <optional>
#include <vector>

#include "record/pane.h"
#include "record/window.h"
#include "window/next_timers.h"
#include "window/trigger.h"
#include "window/windowing.h"

namespace streambox {

// The rest of a Beam windowing strategy: when panes fire, and what they bear.
struct PaneRules {
  enum class OutputTime { kEndOfWindow, kEarliest, kLatest };

  TriggerSpec trigger;
  OutputTime output_time = OutputTime::kEndOfWindow;
  bool accumulates = false;
  bool emits_empty_on_time_pane = true;
  bool emits_empty_last_pane = false;
};

// The life of one key's window, apart from its contents. Panes changes it.
class PaneState {
 public:
  explicit PaneState(std::pmr::memory_resource* memory) : trigger_(memory) {}

  void save(std::string& out) const;
  void restore(ByteReader& in);

 private:
  friend class Panes;

  std::pmr::vector<int64_t> trigger_;
  // The timestamp that the next pane will bear, if an element has set it.
  std::optional<Timestamp> hold_;
  std::optional<Pane> last_pane_;
  // The trigger is told of elements at the next look, so after any merge that they cause.
  int64_t uncounted_elements_ = 0;
  bool was_evaluated_ = false;
  bool has_new_elements_ = false;
  // Whether the window was open before its end, and has not been looked at since that passed.
  bool awaits_end_ = false;
};

// Applies Beam's rules for panes and watermark holds. Immutable.
class Panes {
 public:
  // What to do after a look at a window.
  struct TriggerResult {
    // Emit the contents, if there is a pane.
    std::optional<Pane> pane;
    Timestamp timestamp = 0;
    bool discard_contents = false;
    bool expired = false;
  };

  Panes(const Windowing& windowing, const PaneRules& rules);

  void open(PaneState& state, const Window& window, Clocks clocks) const;

  // A finished window takes no more elements.
  // Whether a state that was restored can be of these rules.
  bool is_compatible(const PaneState& state) const {
    return state.trigger_.size() == trigger_.state_words();
  }
  bool is_finished(PaneState& state) const { return trigger_.is_finished(state.trigger_); }

  void add_elements(PaneState& state, const Window& window, int64_t count, Clocks clocks) const;

  // If this is so, each element's timestamp must be added too.
  bool needs_timestamps() const {
    return rules_.output_time != PaneRules::OutputTime::kEndOfWindow;
  }
  void add_timestamp(PaneState& state, const Window& window, Timestamp timestamp,
                     Clocks clocks) const;

  // Merging windows: absorb each other's state into one, and then settle that in its new window.
  void absorb(PaneState& state, PaneState& other) const;
  void finish_merge(PaneState& state, const Window& window, bool is_new_window,
                    Clocks clocks) const;

  // Call after adding a batch of elements, and whenever the next timers is due.
  TriggerResult evaluate(PaneState& state, const Window& window, Clocks clocks) const;
  NextTimers next_timers(PaneState& state, const Window& window, Clocks clocks) const;

 private:
  Trigger::Moment moment(const Window& window, Clocks clocks) const;
  Timestamp end_of(const Window& window) const;
  void hold_at(PaneState& state, Timestamp timestamp) const;
  static Pane next_pane(const PaneState& state, bool past_end, bool is_last);

  const Windowing windowing_;
  const PaneRules rules_;
  const Trigger trigger_;
};

}  // namespace streambox
