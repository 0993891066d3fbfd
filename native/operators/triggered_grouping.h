#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/group_writer.h"
#include "operators/reducer.h"
#include "operators/sorted_rows.h"
#include "operators/tiered_state_table.h"
#include "operators/unfired_panes.h"

namespace streambox {

// proto/plan.proto says what these mean.
struct TriggeredSpec {
  enum class Merging { kNone, kOverlapping, kByHost };

  Windowing windowing;
  bool bounded = false;
  PaneRules panes;
  Merging merging = Merging::kNone;
  std::optional<Aggregate> aggregate;
  bool values_are_accumulators = false;
};

// One shard of a grouping whose windows merge or fire more than once. Unlike a Grouping, it copies
// each value into its window as it arrives, and takes epochs in order.
//
// A key's windows can spill only together. So when memory is short, further rows of a key that has
// very many are put aside, in order of their windows' starts. As the watermark passes those, they
// are added a few at a time, and the windows before them fire and make room.
//
// Two things need the user's code, and are put to the host as questions: rows keyed by a number,
// whose answers bear the same keys. Nothing else may be called until a question is answered.
//
// Not thread-safe. Malformed answers throw std::invalid_argument.
class TriggeredGrouping {
 public:
  TriggeredGrouping(SlabAllocator& allocator, const TriggeredSpec& spec,
                    const ShardSpilling& spilling = {});

  // Fires what is due, adds the batch's rows, and fires what they make ready. If the host merges
  // the windows, that last step waits for merge_windows(). A shard that can spill may leave some of
  // what is due, and some rows, for another call.
  void process(const Batch& batch, const BundleSliceSink& results);

  // Each key that process() added to, with its windows as a group.
  void request_window_merges(const BundleSliceSink& questions);
  void merge_windows(std::span<const BundleSlice> answers, const BundleSliceSink& results);

  // Each window that has gathered many accumulators, with those as a group.
  bool needs_accumulator_merge() const { return !crowded_.empty(); }
  void request_accumulator_merges(const BundleSliceSink& questions);
  void replace_accumulators(std::span<const BundleSlice> answers);

  NextTimers next_timers() const;
  bool has_deferred_rows() const { return !aside_.empty(); }
  UnfiredPanes& unfired_panes() { return unfired_; }
  const UnfiredPanes& unfired_panes() const { return unfired_; }
  uint64_t late_rows() const { return late_rows_; }
  ShardMemory& memory() { return aside_; }

 private:
  struct Contents {
    explicit Contents(Pool& pool) : panes(&pool), values(pool) {}

    size_t spill_values(SpillArea& area) { return values.spill_values(area); }
    void save(std::string& out, PinnedChunks& pinned) const;
    void restore(ByteReader& in, PinnedChunks& pinned);

    PaneState panes;
    ValueLog values;
    Partial partial{};
    // The size of `values` when its accumulators were last merged.
    size_t compact_bytes = 0;
    // Those in no pane yet, which `values` cannot count once they are folded or merged.
    size_t unfired_rows = 0;
    UnfiredPanes::Tag unfired_since = UnfiredPanes::kNoTag;
    bool awaits_look = false;
  };

  using Table = StateTable<Contents>;
  using WindowState = Table::WindowState;
  using Key = Table::Key;

  // Returns false if it left some for another call.
  bool fire_due(Timestamp watermark, GroupWriter& out);
  std::vector<Batch::RowRange> release_rows(Timestamp watermark);
  void add_rows(std::span<const Batch::RowRange> row_ranges, bool may_put_aside, GroupWriter& out);
  size_t max_open_windows() const;
  // Returns the rest of the run.
  std::span<KeyedRow> put_aside_if_crowded(const Key& key, std::span<KeyedRow> run);
  WindowState& open(Key& key, const Window& window);
  void add(WindowState& window_state, std::span<const KeyedRow> rows);
  void add_to_sessions(Key& key, std::span<KeyedRow> run);
  WindowState& merge(Key& key, std::vector<WindowState*>& window_states, const Window& window);
  void apply_merges(Key& key, std::string_view answer);
  void look_at_added(GroupWriter& out);
  // Returns false if that erased the window state.
  bool look(WindowState& window_state, GroupWriter& out);

  SlabAllocator& allocator_;
  const TriggeredSpec spec_;
  const Panes panes_;
  const std::unique_ptr<FoldingReducer> aggregate_;
  TieredStateTable<Contents> open_;
  SortedRows aside_;
  const size_t max_windows_;
  Clocks clocks_{kMinTimestamp, kMinTimestamp};
  UnfiredPanes unfired_;
  uint64_t late_rows_ = 0;

  // Of the key in hand.
  std::vector<WindowState*> added_to_;
  std::vector<WindowState*> merging_;
  // What a question is about, by its number.
  std::vector<Key*> unmerged_;
  std::vector<WindowState*> crowded_;
};

}  // namespace streambox
