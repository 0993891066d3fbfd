#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "exchange/exchange_buffer.h"
#include "operators/grouping.h"

namespace streambox {

// proto/plan.proto says what the fields mean.
struct ExchangeOutputSpec {
  enum class Route { kWhole, kByKey, kDealt };

  Route route = Route::kWhole;
  uint32_t targets = 1;
  std::optional<GroupingSpec> grouping;
};

// The near side of an exchange: it splits rows among the subtasks of the next fragment. Those of
// an aggregate are first folded to one for each key and slice, for as long as that pays.
//
// Not thread-safe; borrows the allocator.
class Partitioner {
 public:
  using Sink = std::function<void(uint32_t target, std::string exchange_buffer)>;

  // Its tables may take `table_bytes`. If it `keeps_bundles_whole` it has none, and its exchange
  // buffers may take as much before any is sent ahead of a flush.
  Partitioner(SlabAllocator& allocator, const ExchangeOutputSpec& spec, uint32_t key_groups,
              size_t table_bytes, Sink sink, bool keeps_bundles_whole = false);

  void add(const BundleSlice& bundle_slice);

  // Ships all that must arrive before this watermark does.
  void flush(Timestamp watermark);
  void flush_all();

 private:
  // The rows of one slice or window, which have been folded.
  struct Fold {
    Window window;
    std::string pane;
    // That of one of them.
    Timestamp timestamp;
    std::unique_ptr<AggregateTable> table;
  };
  // The last time of the first window that needs a fold, and the slice or window that it is of.
  using Place = std::pair<Timestamp, Window>;

  struct Target {
    ExchangeBufferWriter exchange_buffer;
    // The call of route() whose span is open there.
    uint64_t span = 0;
  };

  void fold_by_slice(const Span& span);
  void fold(const Place& place, const Span& span);
  void ship_first_fold();
  void route(const Span& span, std::optional<Timestamp> timestamp = std::nullopt);
  uint32_t target_of(const Row& row);
  void ship_rows();

  SlabAllocator& allocator_;
  const ExchangeOutputSpec spec_;
  const uint32_t key_groups_;
  const size_t max_table_bytes_;
  const size_t exchange_buffer_bytes_;
  const Sink sink_;
  // Null unless the rows are an aggregate's.
  const std::unique_ptr<const AggregateFunction> aggregate_;
  GroupingPolicy policy_;
  std::map<Place, Fold> folds_;
  size_t table_bytes_ = 0;
  Timestamp watermark_ = kMinTimestamp;
  std::vector<Target> targets_;
  uint64_t last_span_ = 0;
  uint32_t last_dealt_ = 0;
};

}  // namespace streambox
