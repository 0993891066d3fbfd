#include "kpa/reduction.h"
#include "operators/reducer.h"

namespace streambox {
namespace {

template <typename Fn>
class AggregateReducer final : public PartialReducer {
 public:
  void write_results(SortedEntries sorted, const Results& out) const override {
    reduce_keyed(sorted.entries, sorted.has_long_keys, [&](KpaView group) {
      out.writer.append(out.timestamp(), group[0].row->key(), bytes_of(Fn::result(fold(group))));
    });
  }

  void write_partials(SortedEntries sorted, BundleWriter& out) const override {
    reduce_keyed(sorted.entries, sorted.has_long_keys,
                 [&](KpaView group) { out.append(0, group[0].row->key(), bytes_of(fold(group))); });
  }

  std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const override {
    return std::make_unique<HashAggregateTable<Fn>>(allocator);
  }

 private:
  static typename Fn::State fold(KpaView group) {
    typename Fn::State state = Fn::kIdentity;
    for (const KeyPointer& entry : group) state = Fn::merge(state, Fn::lift(*entry.row));
    return state;
  }
};

}  // namespace

std::unique_ptr<PartialReducer> make_aggregate_reducer(Aggregate aggregate) {
  switch (aggregate) {
    case Aggregate::kSumInteger:
      return std::make_unique<AggregateReducer<SumInteger>>();
    case Aggregate::kMinInteger:
      return std::make_unique<AggregateReducer<MinInteger>>();
    case Aggregate::kMaxInteger:
      return std::make_unique<AggregateReducer<MaxInteger>>();
    case Aggregate::kSumDouble:
      return std::make_unique<AggregateReducer<SumDouble>>();
    case Aggregate::kMinDouble:
      return std::make_unique<AggregateReducer<MinDouble>>();
    case Aggregate::kMaxDouble:
      return std::make_unique<AggregateReducer<MaxDouble>>();
    case Aggregate::kMean:
      return std::make_unique<AggregateReducer<Mean>>();
  }
  throw std::invalid_argument("unknown aggregate");
}

}  // namespace streambox
