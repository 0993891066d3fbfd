#include "kpa/reduction.h"
#include "operators/reducer.h"

namespace streambox {
namespace {

// Keeps a table's states beside it, since its slots are of a fixed size. Borrows the function.
template <typename Fn>
class WideFolder {
 public:
  using State = uint64_t*;

  WideFolder(SlabAllocator& allocator, const Fn& fn) : allocator_(allocator), fn_(fn) {}

  State start(const Row& row) {
    if (chunks_.empty() || used_words_ + fn_.words() > chunks_.back().size()) {
      const size_t words = std::min(held_bytes_, kLargestChunkBytes) / sizeof(uint64_t);
      chunks_.emplace_back(allocator_, std::max(words, fn_.words()), Structure::kHashTables);
      held_bytes_ += chunks_.back().size() * sizeof(uint64_t);
      used_words_ = 0;
    }
    uint64_t* const state = chunks_.back().data() + used_words_;
    used_words_ += fn_.words();
    fn_.clear(state);
    add(state, row);
    return state;
  }

  void add(State state, const Row& row) const { fn_.add(state, row.value()); }
  std::string_view partial(const uint64_t* state) const { return fn_.partial(state); }
  size_t max_partial_bytes() const { return fn_.words() * sizeof(uint64_t); }
  size_t held_bytes() const { return held_bytes_; }

 private:
  static constexpr size_t kLargestChunkBytes = size_t{256} << 10;

  SlabAllocator& allocator_;
  const Fn& fn_;
  std::vector<SlabArray<uint64_t>> chunks_;
  size_t used_words_ = 0;
  size_t held_bytes_ = 0;
};

template <typename Fn>
class WideReducer final : public PartialReducer {
 public:
  explicit WideReducer(Fn fn) : fn_(std::move(fn)) {}

  void write_results(SortedEntries sorted, const Results& out) const override {
    std::string result;
    fold_groups(sorted, [&](std::string_view key, uint64_t* state) {
      result.clear();
      fn_.put_result(state, result);
      out.writer.append(out.timestamp(), key, result);
    });
  }

  void write_partials(SortedEntries sorted, BundleWriter& out) const override {
    fold_groups(sorted, [&](std::string_view key, const uint64_t* state) {
      out.append(0, key, fn_.partial(state));
    });
  }

  std::unique_ptr<AggregateTable> new_table(SlabAllocator& allocator) const override {
    return std::make_unique<HashAggregateTable<WideFolder<Fn>>>(allocator,
                                                                WideFolder<Fn>(allocator, fn_));
  }

  // With more, one bundle of new keys could take a table far past its share of the budget.
  bool can_hash() const override { return fn_.words() <= kMaxHashedWords; }

 private:
  static constexpr size_t kMaxHashedWords = 17;

  template <typename OnGroup>
  void fold_groups(SortedEntries sorted, OnGroup on_group) const {
    std::vector<uint64_t> state(fn_.words());
    reduce_keyed(sorted.entries, sorted.has_long_keys, [&](KpaView group) {
      fn_.clear(state.data());
      for (const KeyPointer& entry : group) fn_.add(state.data(), entry.row->value());
      on_group(group[0].row->key(), state.data());
    });
  }

  const Fn fn_;
};

}  // namespace

std::unique_ptr<PartialReducer> make_wide_reducer(const WideAggregate& aggregate) {
  return std::visit(
      []<typename Fn>(const Fn& fn) -> std::unique_ptr<PartialReducer> {
        return std::make_unique<WideReducer<Fn>>(fn);
      },
      aggregate);
}

}  // namespace streambox
