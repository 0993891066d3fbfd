#include "rows/partial_aggregate.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include "memory/pool.h"
#include "memory/slab_array.h"
#include "operators/state_slabs.h"
#include "record/number_order.h"
#include "record/resident_key.h"
#include "rows/dictionary_groups.h"
#include "rows/text_limit.h"

namespace streambox {
namespace {

// A partial result costs more to write and to merge than a row does, so it must stand for several.
constexpr size_t kMinRowsPerGroup = 4;
// When folding does not pay, this many rows bypass it for each row that was sampled.
constexpr size_t kBypassedRowsPerSampledRow = 32;
constexpr size_t kTableBytesPerSlabByte = 4;

bool is_argument(const Expression& value, const AggregatedField& argument) {
  const PhysicalType type = physical_type(value.type);
  const bool has_type = argument.type == AggregatedField::Type::kString
                            ? type == PhysicalType::kText
                            : Field{"", value.type, /*nullable=*/false}.is_word();
  return has_type && value.nullable == argument.nullable;
}

// Returns the start of each row's slice by the row's index, or null if some rows are so early or
// late that they need explicit windows.
const Timestamp* slices_of(const WindowAssigner& assigner, const Timestamp* timestamps,
                           Selection rows, ScratchArena& arena) {
  Timestamp earliest = kMaxTimestamp;
  Timestamp latest = kMinTimestamp;
  for (const size_t row : rows) {
    earliest = std::min(earliest, timestamps[row]);
    latest = std::max(latest, timestamps[row]);
  }
  if (earliest < 0 || latest > kEndOfGlobalWindow - assigner.size()) return nullptr;
  auto* const slices = arena.allocate<Timestamp>(rows.extent());
  const Timestamp first = assigner.slice_start(earliest);
  const Timestamp last = assigner.slice_start(latest);
  // A batch seldom has more than two slices, and then no row needs a division.
  if (first == last || first == assigner.slice_start(last - 1)) {
    rows.for_each([=](size_t row) { slices[row] = timestamps[row] < last ? first : last; });
  } else {
    for (const size_t row : rows) slices[row] = assigner.slice_start(timestamps[row]);
  }
  return slices;
}

// Returns the elements of `values` at `rows`, next to each other.
template <typename Value>
const Value* compacted(const Value* values, Selection rows, ScratchArena& arena) {
  if (rows.is_dense()) return values;
  auto* const gathered = arena.allocate<Value>(rows.size());
  for (size_t position = 0; position < rows.size(); ++position) {
    std::memcpy(&gathered[position], &values[rows[position]], sizeof(Value));
  }
  return gathered;
}

std::span<const ColumnVector> evaluate_each(std::span<const EvaluatorRef> evaluators,
                                            const EvaluationContext& context, Selection rows) {
  auto* const columns = context.arena.allocate<ColumnVector>(evaluators.size());
  for (size_t index = 0; index < evaluators.size(); ++index) {
    columns[index] = evaluators[index]->evaluate(context, rows);
  }
  return {columns, evaluators.size()};
}

}  // namespace

PartialAggregate::PartialAggregate(const BranchSpec& branch, const PartialAggregateSpec& spec,
                                   const Binder& binder)
    : aggregates_(spec.aggregates),
      assigner_(spec.assigner),
      timestamp_(binder.timestamp()),
      key_(branch.key, binder) {
  if (!std::ranges::equal(branch.value, spec.aggregates.arguments, is_argument)) {
    throw std::invalid_argument("a branch's value is not the arguments of its aggregates");
  }
  for (const Expression& argument : branch.value) arguments_.push_back(binder.bind(argument));
  if (std::ranges::all_of(branch.key,
                          [&](const Expression& field) { return field.column() != nullptr; })) {
    for (const Expression& field : branch.key) key_columns_.push_back(binder.bind(field));
  }
  if (branch.windows.kind == WindowingSpec::Kind::kGlobal) {
    assigned_ = Window::global();
  } else if (branch.windows.kind != WindowingSpec::Kind::kKeep) {
    assigned_ = Window::by_timestamp();
  }
}

bool PartialAggregate::should_fold(size_t rows) const {
  if (rows_to_bypass_.load(std::memory_order_relaxed) <= 0) return true;
  rows_to_bypass_.fetch_sub(static_cast<int64_t>(rows), std::memory_order_relaxed);
  return false;
}

void PartialAggregate::add_sample(size_t rows, size_t groups) const {
  if (rows >= kMinRowsPerGroup * groups) return;
  rows_to_bypass_.store(static_cast<int64_t>(kBypassedRowsPerSampledRow * rows),
                        std::memory_order_relaxed);
}

// Uses open addressing with linear probing, and is at most a quarter full, since each collision is
// a mispredicted branch.
class PartialAggregator::Table {
 public:
  Table(const FieldAggregates& aggregates, SlabAllocator& allocator, Window window,
        std::string_view pane)
      : aggregates_(aggregates),
        allocator_(allocator),
        window_(std::move(window)),
        pane_(pane),
        groups_(allocator),
        pool_(allocator),
        blobs_(pool_) {
    resize(kMinSlots);
  }

  const Window& window() const { return window_; }
  Blobs& blobs() { return blobs_; }
  size_t row_count() const { return row_count_; }
  size_t group_count() const { return group_count_; }
  size_t held_bytes() const {
    return slots_.size() * sizeof(Slot) + groups_.held_bytes() + pool_.held_bytes();
  }

  void count_rows(size_t rows) { row_count_ += rows; }

  // Returns the state of a key in a slice. `word` is the key itself if it is short, padded with
  // zeros, and otherwise its hash. A new state gets `timestamp`.
  uint64_t* find(uint64_t word, std::string_view key, Timestamp slice, Timestamp timestamp) {
    for (size_t index = index_of(word, slice);; index = (index + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[index];
      if (slot.word == word && slot.slice == slice && slot.key_size == key.size() &&
          (key.size() <= Row::kInlineBytes || key_of(slot) == key)) [[likely]] {
        return slot.state;
      }
      if (slot.state == nullptr) return insert(index, word, key, slice, timestamp);
    }
  }

  void write(BundleWriter& out, size_t max_slab_bytes) const {
    out.set_slab_bytes(std::min(max_slab_bytes, held_bytes()));
    out.continue_span(window_, pane_);
    std::string buffer;
    for (const Slot& slot : slots_) {
      if (slot.state == nullptr) continue;
      out.append(static_cast<Timestamp>(slot.state[aggregates_.state_words()]), key_of(slot),
                 aggregates_.partial(slot.state, blobs_, buffer));
    }
  }

 private:
  static constexpr size_t kMinSlots = 64;

  // The words of a state are followed by the timestamp of one of its rows, and then by its key.
  struct Slot {
    uint64_t word = 0;
    Timestamp slice = 0;
    // No key has this size, so an empty slot matches none.
    size_t key_size = SIZE_MAX;
    uint64_t* state = nullptr;
  };

  size_t index_of(uint64_t word, Timestamp slice) const {
    return scramble(word + static_cast<uint64_t>(slice) * 0x9e3779b97f4a7c15) & (slots_.size() - 1);
  }

  std::string_view key_of(const Slot& slot) const {
    return {reinterpret_cast<const char*>(slot.state + aggregates_.state_words() + 1),
            slot.key_size};
  }

  [[gnu::noinline]] uint64_t* insert(size_t index, uint64_t word, std::string_view key,
                                     Timestamp slice, Timestamp timestamp) {
    const size_t words = aggregates_.state_words();
    const size_t key_words = (key.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    uint64_t* const state = groups_.allocate(words + 1 + key_words);
    aggregates_.initialize(state);
    state[words] = static_cast<uint64_t>(timestamp);
    key.copy(reinterpret_cast<char*>(state + words + 1), key.size());
    slots_[index] = {word, slice, key.size(), state};
    if (++group_count_ > slots_.size() / 4) resize(2 * slots_.size());
    return state;
  }

  void resize(size_t slot_count) {
    const SlabArray<Slot> old =
        std::exchange(slots_, SlabArray<Slot>(allocator_, slot_count, Structure::kHashTables));
    std::ranges::fill(slots_, Slot());
    for (const Slot& slot : old) {
      if (slot.state == nullptr) continue;
      size_t index = index_of(slot.word, slot.slice);
      while (slots_[index].state != nullptr) index = (index + 1) & (slot_count - 1);
      slots_[index] = slot;
    }
  }

  const FieldAggregates& aggregates_;
  SlabAllocator& allocator_;
  const Window window_;
  // A grouping ignores the panes of its input, so any row's will do.
  const std::string pane_;
  SlabArray<Slot> slots_;
  StateSlabs groups_;
  Pool pool_;
  Blobs blobs_;
  size_t row_count_ = 0;
  size_t group_count_ = 0;
};

PartialAggregator::PartialAggregator(const PartialAggregate& aggregate, SlabAllocator& allocator,
                                     size_t max_slab_bytes)
    : aggregate_(aggregate), allocator_(allocator), max_slab_bytes_(max_slab_bytes) {}

PartialAggregator::~PartialAggregator() = default;

bool PartialAggregator::add(const EvaluationContext& context, Selection rows, BundleWriter& out) {
  const Window& window = aggregate_.assigned_ ? *aggregate_.assigned_ : context.batch.window();
  if (table_ && table_->window() != window) flush(out);
  if (!aggregate_.should_fold(rows.size())) return false;
  const auto* const timestamps = aggregate_.timestamp_->evaluate(context, rows).values<Timestamp>();
  const Timestamp* slices = nullptr;
  if (window.kind == Window::Kind::kByTimestamp) {
    if (aggregate_.assigner_) {
      slices = slices_of(*aggregate_.assigner_, timestamps, rows, context.arena);
    }
    if (slices == nullptr) return false;
  }
  if (!table_) {
    table_ =
        std::make_unique<Table>(aggregate_.aggregates_, allocator_, window, context.batch.pane());
  }
  table_->count_rows(rows.size());
  ScratchArena& arena = context.arena;
  std::span<const Selection> groups;
  if (slices == nullptr && !aggregate_.key_columns_.empty()) {
    groups =
        group_by_dictionary(evaluate_each(aggregate_.key_columns_, context, rows), rows, arena);
  }
  const std::span<const ColumnVector> arguments =
      evaluate_each(aggregate_.arguments_, context, rows);
  if (groups.empty()) {
    uint64_t* const* const states = find_states(context, rows, timestamps, slices);
    update(arguments, rows, ArgumentValues::of_states({states, rows.size()}), arena);
  }
  // Only a group's first key is packed and looked up, and its state then stays in registers.
  for (const Selection group : groups) {
    auto* const states = arena.allocate<uint64_t*>(group.size());
    std::fill_n(states, group.size(), *find_states(context, group.slice(0, 1), timestamps, slices));
    update(arguments, group, {.states = {states, group.size()}, .has_one_state = true}, arena);
  }
  if (table_->held_bytes() > kTableBytesPerSlabByte * max_slab_bytes_) flush(out);
  return true;
}

uint64_t* const* PartialAggregator::find_states(const EvaluationContext& context, Selection rows,
                                                const Timestamp* timestamps,
                                                const Timestamp* slices) {
  ScratchArena& arena = context.arena;
  const RowPacker& packer = aggregate_.key_;
  auto* const states = arena.allocate<uint64_t*>(rows.size());
  // `key_of` gives a row's key, and the word by which the table knows it.
  const auto find_each = [&, &table = *table_](auto key_of) {
    for (size_t position = 0; position < rows.size(); ++position) {
      const size_t row = rows[position];
      const auto [word, key] = key_of(row);
      states[position] =
          table.find(word, key, slices == nullptr ? 0 : slices[row], timestamps[row]);
    }
  };
  if (packer.empty() && slices == nullptr) {
    std::fill_n(states, rows.size(), table_->find(0, {}, 0, timestamps[rows[0]]));
  } else if (packer.is_one_word()) {
    find_each([words = packer.words(context, rows)](size_t row) {
      const char* const key = words + row * sizeof(uint64_t);
      return std::pair(load_word(key), std::string_view(key, sizeof(uint64_t)));
    });
  } else {
    // A short key is packed straight into its word.
    const RowPacker::Fields fields = packer.evaluate(context, rows);
    auto* const words = arena.allocate<uint64_t>(rows.extent());
    auto* const ends = arena.allocate<char*>(rows.extent());
    const TextLimit limit(arena);
    for (const size_t row : rows) {
      const size_t size = fields.row_bytes(row);
      words[row] = 0;
      if (size <= Row::kInlineBytes) {
        ends[row] = reinterpret_cast<char*>(&words[row]);
      } else {
        limit.check();
        ends[row] = arena.allocate_text(size);
      }
    }
    fields.write(rows, ends);
    find_each([&fields, words, ends](size_t row) {
      const std::string_view key(ends[row] - fields.row_bytes(row), fields.row_bytes(row));
      return std::pair(key.size() <= Row::kInlineBytes ? words[row] : hash_long_key(key), key);
    });
  }
  return states;
}

void PartialAggregator::update(std::span<const ColumnVector> arguments, Selection rows,
                               const ArgumentValues& all, ScratchArena& arena) {
  const FieldAggregates& aggregates = aggregate_.aggregates_;
  aggregates.count_rows(all, table_->blobs());
  for (size_t argument = 0; argument < arguments.size(); ++argument) {
    const ColumnVector& column = arguments[argument];
    const Selection present = column.not_null(rows, arena);
    ArgumentValues values = all;
    if (present.size() < rows.size()) {
      auto* const present_states = arena.allocate<uint64_t*>(rows.size());
      for (size_t position = 0, count = 0; position < rows.size(); ++position) {
        present_states[count] = all.states[position];
        count += column.is_null(rows[position]) ? 0 : 1;
      }
      values.states = {present_states, present.size()};
    }
    if (aggregates.spec().arguments[argument].type == AggregatedField::Type::kString) {
      values.strings = compacted(column.values<std::string_view>(), present, arena);
    } else {
      values.numbers = compacted(column.values<uint64_t>(), present, arena);
    }
    try {
      aggregates.update_argument(argument, values, table_->blobs());
    } catch (const std::invalid_argument& error) {
      throw EvaluationError(error.what());
    }
  }
}

void PartialAggregator::flush(BundleWriter& out) {
  if (!table_) return;
  const std::unique_ptr<Table> table = std::move(table_);
  aggregate_.add_sample(table->row_count(), table->group_count());
  table->write(out, max_slab_bytes_);
}

}  // namespace streambox
