#include "operators/timeline_shard.h"

#include <stdexcept>

#include "operators/tiered_cells.h"
#include "operators/timeline_rules.h"

namespace streambox {
namespace {

template <typename Rule>
class RuledShard final : public TimelineShard {
 public:
  RuledShard(SlabAllocator& allocator, Rule rule, const ShardSpilling& spilling)
      : allocator_(allocator), rule_(std::move(rule)), cells_(allocator, spilling) {}

  void process(const Batch& batch, const ParcelSink& results) override {
    if (batch.pieces.empty()) cells_.load_due(batch.clocks);
    KeyRuns runs(allocator_, cells_.admit(batch.pieces, {}), {});
    late_rows_ += runs.late_rows();
    GroupWriter out(allocator_, batch.pieces.empty() ? cells_->key_count() : runs.row_count(),
                    results);
    for (Cell* due = nullptr;
         out.sent_bytes() < cells_.task_bytes() && (due = cells_->next_due(batch.clocks));) {
      rule_.advance(*due, due->key().bytes, batch.clocks.watermark, out);
      settle(*due);
    }
    for (size_t i = 0; i < runs.size(); ++i) {
      runs.prefetch_ahead(i, *cells_);
      const std::span<KeyedRow> run = runs[i];
      Cell& cell =
          cells_->find_or_add(cells_->find_or_add(run[0].key, run[0].row->key()), {}).first;
      for (const KeyedRow& entry : run) late_rows_ += rule_.add(cell, *entry.row, out) ? 0 : 1;
      settle(cell);
    }
    out.flush();
    cells_.end_task(runs.row_count(), out.sent_bytes());
  }

  Outlook outlook() const override { return cells_.outlook(); }
  uint64_t late_rows() const override { return late_rows_; }
  ShardMemory& memory() override { return cells_; }

 private:
  using Cell = typename CellTable<typename Rule::Contents>::Cell;

  void settle(Cell& cell) {
    if (!cell.empty()) return cells_->schedule(cell, {rule_.next_due(cell)});
    auto& key = cell.key();
    cells_->erase(cell);
    cells_->erase_if_empty(key);
  }

  SlabAllocator& allocator_;
  Rule rule_;
  TieredCells<typename Rule::Contents> cells_;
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
