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
    std::vector<Batch::Piece> pieces = cells_.admit(batch.pieces, {});
    size_t rows = 0;
    for (const Batch::Piece& piece : pieces) rows += piece.rows.size();
    GroupWriter out(allocator_, pieces.empty() ? cells_->key_count() : rows, results);
    for (Cell* due = nullptr;
         out.sent_bytes() < cells_.task_bytes() && (due = cells_->next_due(batch.clocks));) {
      rule_.advance(*due, due->key().bytes, batch.clocks.watermark, out);
      settle(*due);
    }
    // One row may match many, so they are taken in order of arrival until there is enough output.
    auto piece = pieces.begin();
    size_t added = 0;
    for (; piece != pieces.end() && out.sent_bytes() < cells_.task_bytes(); ++added) {
      add(piece->rows.front(), piece->epoch, out);
      piece->rows = piece->rows.subspan(1);
      if (piece->rows.empty()) ++piece;
    }
    cells_.give_back({piece, pieces.end()});
    out.flush();
    cells_.end_task(added);
  }

  Outlook outlook() const override { return cells_.outlook(); }
  uint64_t late_rows() const override { return late_rows_; }
  ShardMemory& memory() override { return cells_; }

 private:
  using Cell = typename CellTable<typename Rule::Contents>::Cell;

  void add(const KeyedRow& entry, Timestamp epoch, GroupWriter& out) {
    if (epoch > kEndOfGlobalWindow) {
      ++late_rows_;
      return;
    }
    Cell& cell = cells_->find_or_add(cells_->find_or_add(entry.key, entry.row->key()), {}).first;
    late_rows_ += rule_.add(cell, *entry.row, out) ? 0 : 1;
    settle(cell);
  }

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
