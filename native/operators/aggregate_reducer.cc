#include "kpa/reduction.h"
#include "operators/reducer.h"

namespace streambox {
namespace {

template <typename Fn>
class AggregateReducer final : public FoldingReducer {
 public:
  void write_results(SortedEntries sorted, const Results& out) const override {
    reduce_keyed(sorted.entries, sorted.has_long_keys, [&](KpaView group) {
      out.writer.append(out.timestamp(), group[0].row->key(),
                        bytes_of(Fn::result(fold_group(group))));
    });
  }

  void write_partials(SortedEntries sorted, BundleWriter& out) const override {
    reduce_keyed(sorted.entries, sorted.has_long_keys, [&](KpaView group) {
      out.append(0, group[0].row->key(), bytes_of(fold_group(group)));
    });
  }

  std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const override {
    return std::make_unique<HashAggregateTable<SlotFolder<Fn>>>(allocator);
  }

  Partial empty_partial() const override { return pack(Fn::kIdentity); }

  void fold(Partial& partial, std::span<const KeyedRow> rows) const override {
    typename Fn::State state = unpack(partial);
    for (const KeyedRow& entry : rows) state = Fn::merge(state, Fn::lift(*entry.row));
    partial = pack(state);
  }

  void merge(Partial& partial, const Partial& other) const override {
    partial = pack(Fn::merge(unpack(partial), unpack(other)));
  }

  uint64_t result(const Partial& partial) const override {
    return std::bit_cast<uint64_t>(Fn::result(unpack(partial)));
  }

 private:
  static_assert(sizeof(typename Fn::State) <= sizeof(Partial));

  static Partial pack(typename Fn::State state) {
    Partial partial{};
    std::memcpy(partial.data(), &state, sizeof state);
    return partial;
  }

  static typename Fn::State unpack(const Partial& partial) {
    typename Fn::State state;
    std::memcpy(&state, partial.data(), sizeof state);
    return state;
  }

  static typename Fn::State fold_group(KpaView group) {
    typename Fn::State state = Fn::kIdentity;
    for (const KeyPointer& entry : group) state = Fn::merge(state, Fn::lift(*entry.row));
    return state;
  }
};

}  // namespace

std::unique_ptr<FoldingReducer> make_aggregate_reducer(Aggregate aggregate) {
  return with_aggregate(aggregate, []<typename Fn>(Fn) -> std::unique_ptr<FoldingReducer> {
    return std::make_unique<AggregateReducer<Fn>>();
  });
}

}  // namespace streambox
