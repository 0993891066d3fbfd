#include "operators/timeline_shard.h"

#include <stdexcept>

#include "operators/tiered_state_table.h"
#include "operators/timeline_rules.h"

namespace streambox {
namespace {

template <typename Rule>
class RuledShard final : public TimelineShard {
 public:
  RuledShard(SlabAllocator& allocator, Rule rule, const ShardSpilling& spilling)
      : allocator_(allocator), rule_(std::move(rule)), window_states_(allocator, spilling) {}

  void process(const Batch& batch, const BundleSliceSink& results) override {
    if (batch.row_ranges.empty()) window_states_.load_due(batch.clocks);
    std::vector<Batch::RowRange> row_ranges = window_states_.admit(batch.row_ranges, {});
    size_t rows = 0;
    for (const Batch::RowRange& row_range : row_ranges) rows += row_range.rows.size();
    GroupWriter out(allocator_, row_ranges.empty() ? window_states_->key_count() : rows, results);
    for (WindowState* due = nullptr; out.sent_bytes() < window_states_.task_bytes() &&
                                     (due = window_states_->next_due(batch.clocks));) {
      rule_.advance(*due, due->key().bytes, batch.clocks.watermark, out);
      settle(*due);
    }
    // One row may match many, so they are taken in order of arrival until there is enough output.
    auto row_range = row_ranges.begin();
    size_t added = 0;
    for (; row_range != row_ranges.end() && out.sent_bytes() < window_states_.task_bytes();
         ++added) {
      add(row_range->rows.front(), row_range->epoch, out);
      row_range->rows = row_range->rows.subspan(1);
      if (row_range->rows.empty()) ++row_range;
    }
    window_states_.give_back({row_range, row_ranges.end()});
    out.flush();
    window_states_.end_task(added);
  }

  NextTimers next_timers() const override { return window_states_.next_timers(); }
  uint64_t late_rows() const override { return late_rows_; }
  ShardMemory& memory() override { return window_states_; }

 private:
  using WindowState = typename StateTable<typename Rule::Contents>::WindowState;

  void add(const KeyedRow& entry, Timestamp epoch, GroupWriter& out) {
    if (epoch > kEndOfGlobalWindow) {
      ++late_rows_;
      return;
    }
    WindowState& window_state =
        window_states_->find_or_add(window_states_->find_or_add(entry.key, entry.row->key()), {})
            .first;
    late_rows_ += rule_.add(window_state, *entry.row, out) ? 0 : 1;
    settle(window_state);
  }

  void settle(WindowState& window_state) {
    if (!window_state.empty())
      return window_states_->schedule(window_state, {rule_.next_due(window_state)});
    auto& key = window_state.key();
    window_states_->erase(window_state);
    window_states_->erase_if_empty(key);
  }

  SlabAllocator& allocator_;
  Rule rule_;
  TieredStateTable<typename Rule::Contents> window_states_;
  uint64_t late_rows_ = 0;
};

}  // namespace

std::unique_ptr<TimelineShard> TimelineShard::make(SlabAllocator& allocator,
                                                   const TimelinesSpec& spec,
                                                   const ShardSpilling& spilling) {
  if (const auto* join = std::get_if<TimelinesSpec::Join>(&spec.rule)) {
    if (join->distance < 0 || join->distance > kForever) {
      throw std::invalid_argument("a join's distance is out of range");
    }
    return std::make_unique<RuledShard<JoinRule>>(allocator, JoinRule(join->distance), spilling);
  }
  const auto& last = std::get<TimelinesSpec::LastRows>(spec.rule);
  if (last.count == 0 || last.every == 0) throw std::invalid_argument("a count of rows is zero");
  return std::make_unique<RuledShard<LastRowsRule>>(allocator, LastRowsRule(last.count, last.every),
                                                    spilling);
}

}  // namespace streambox
