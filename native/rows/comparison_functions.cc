// Comparisons and IN. Numbers compare as Java's primitives do, and text as unsigned bytes.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "kpa/simd.h"
#include "rows/function_table.h"
#include "rows/predicate.h"

namespace streambox {
namespace {

// The type that owns a literal whose column would hold Value.
template <typename Value>
using Owned = std::conditional_t<std::is_arithmetic_v<Value>, Value, std::string>;

// Returns the rows that are valid and whose index passes `test`. A test of numbers is also called
// for other rows, since it is harmless there, and can then use vector instructions.
template <typename Value, typename RowTest>
Selection passing(Selection rows, const uint8_t* validity, ScratchArena& arena, RowTest test) {
  const ColumnVector nulls{nullptr, validity};
  if constexpr (std::is_arithmetic_v<Value>) {
    if (rows.is_dense()) {
      auto* const flags = arena.allocate<uint8_t>(rows.size());
      run_vectorized([flags, test, count = rows.size()] {
        // A store of a byte could otherwise change `test`, for all that the compiler knows.
        uint8_t* __restrict const out = flags;
        for (size_t row = 0; row < count; ++row) out[row] = test(row);
      });
      return nulls.not_null(Selection::of_flags(flags, rows.size(), arena), arena);
    }
  }
  return nulls.not_null(rows, arena).where(arena, test);
}

// Returns the rows whose text is `literal`. Lengths are compared first. The rows that remain have
// one known length, so a short text is compared by two loads, which may overlap, and no branch.
Selection equal_text(Selection rows, const std::string_view* values, std::string_view literal,
                     ScratchArena& arena) {
  const size_t size = literal.size();
  rows = rows.where(arena, [=](size_t row) { return values[row].size() == size; });
  const auto by_two_loads = [&]<typename Word>(Word) {
    const auto load = [](const char* at) {
      Word word;
      std::memcpy(&word, at, sizeof word);
      return word;
    };
    const size_t last = size - sizeof(Word);
    return rows.where(
        arena, [=, head = load(literal.data()), tail = load(literal.data() + last)](size_t row) {
          const char* const text = values[row].data();
          return ((load(text) ^ head) | (load(text + last) ^ tail)) == 0;
        });
  };
  if (size == 0) return rows;
  if (size == 1) return by_two_loads(uint8_t{});
  if (size <= 4) return by_two_loads(uint16_t{});
  if (size <= 8) return by_two_loads(uint32_t{});
  rows = by_two_loads(uint64_t{});
  if (size <= 16) return rows;
  return rows.where(arena, [=](size_t row) { return values[row] == literal; });
}

// Returns select(rows, values) for the column's values. If the column has a dictionary that is much
// shorter than `rows`, it is the dictionary that `select` is given.
template <typename Value, typename Select>
Selection select_by_dictionary(const ColumnVector& column, Selection rows, ScratchArena& arena,
                               Select select) {
  const DictionaryEncoding* const dictionary = column.dictionary;
  if (dictionary == nullptr || 4 * dictionary->size > rows.size()) {
    return select(rows, column.values<Value>());
  }
  auto* const passes = arena.allocate<bool>(dictionary->size);
  std::fill_n(passes, dictionary->size, false);
  for (const size_t code :
       select(Selection::first(dictionary->size), static_cast<const Value*>(dictionary->values))) {
    passes[code] = true;
  }
  return rows.where(arena,
                    [=, codes = dictionary->codes](size_t row) { return passes[codes[row]]; });
}

template <typename Value, typename Compare>
class ColumnComparison final : public Predicate {
 public:
  ColumnComparison(EvaluatorRef left, EvaluatorRef right)
      : left_(std::move(left)), right_(std::move(right)) {}

 private:
  Matches match(const EvaluationContext& context, Selection rows) const override {
    const ColumnVector left = left_->evaluate(context, rows);
    const ColumnVector right = right_->evaluate(context, rows);
    const uint8_t* const validity =
        both_valid(left.validity, right.validity, rows.extent(), context.arena);
    const auto test = [lefts = left.values<Value>(), rights = right.values<Value>()](size_t row) {
      return Compare()(lefts[row], rights[row]);
    };
    return {passing<Value>(rows, validity, context.arena, test), validity};
  }

  const EvaluatorRef left_;
  const EvaluatorRef right_;
};

template <typename Value, typename Compare>
class LiteralComparison final : public Predicate {
 public:
  LiteralComparison(EvaluatorRef left, Owned<Value> right)
      : left_(std::move(left)), right_(std::move(right)) {}

 private:
  Matches match(const EvaluationContext& context, Selection rows) const override {
    const ColumnVector left = left_->evaluate(context, rows);
    constexpr bool kIsEqual = std::is_same_v<Compare, std::equal_to<>>;
    if constexpr (!std::is_arithmetic_v<Value> &&
                  (kIsEqual || std::is_same_v<Compare, std::not_equal_to<>>)) {
      rows = left.not_null(rows, context.arena);
      const Selection equal = select_by_dictionary<Value>(
          left, rows, context.arena, [&](Selection some, const Value* values) {
            return equal_text(some, values, right_, context.arena);
          });
      return {kIsEqual ? equal : rows.without(equal, context.arena), left.validity};
    } else {
      const auto test = [values = left.values<Value>(), right = Value(right_)](size_t row) {
        return Compare()(values[row], right);
      };
      return {passing<Value>(rows, left.validity, context.arena, test), left.validity};
    }
  }

  const EvaluatorRef left_;
  const Owned<Value> right_;
};

template <typename Value>
class InList final : public Predicate {
 public:
  InList(EvaluatorRef value, std::vector<Owned<Value>> list)
      : value_(std::move(value)), list_(std::move(list)) {
    // NaN equals nothing, and cannot be sorted.
    if constexpr (std::is_floating_point_v<Value>) {
      std::erase_if(list_, [](double real) { return std::isnan(real); });
    }
    std::ranges::sort(list_);
  }

 private:
  // A binary search mispredicts so many branches that testing each of this many is faster.
  static constexpr size_t kMaxShortList = std::is_arithmetic_v<Value> ? 16 : 8;

  Matches match(const EvaluationContext& context, Selection rows) const override {
    const ColumnVector column = value_->evaluate(context, rows);
    const auto select = [&](Selection some, const Value* values) {
      return list_.size() <= kMaxShortList ? in_short_list(some, values, context.arena)
                                           : in_long_list(some, values, context.arena);
    };
    rows = column.not_null(rows, context.arena);
    return {select_by_dictionary<Value>(column, rows, context.arena, select), column.validity};
  }

  Selection in_long_list(Selection rows, const Value* values, ScratchArena& arena) const {
    return rows.where(arena, [&](size_t row) {
      const auto found = std::lower_bound(list_.begin(), list_.end(), values[row]);
      return found != list_.end() && *found == values[row];
    });
  }

  Selection in_short_list(Selection rows, const Value* values, ScratchArena& arena) const {
    const size_t extent = rows.extent();
    auto* const flags = arena.allocate<uint8_t>(extent);
    std::memset(flags, 0, extent);
    for (const Value listed : list_) {
      if constexpr (!std::is_arithmetic_v<Value>) {
        for (const size_t row : equal_text(rows, values, listed, arena)) flags[row] = 1;
      } else if (rows.is_dense()) {
        run_vectorized([=] {
          uint8_t* __restrict const out = flags;
          for (size_t row = 0; row < extent; ++row) out[row] |= values[row] == listed;
        });
      } else {
        for (const size_t row : rows) flags[row] |= values[row] == listed;
      }
    }
    return Selection::of_flags(flags, extent, arena);
  }

  const EvaluatorRef value_;
  std::vector<Owned<Value>> list_;
};

// Mirrored is the comparison that gives the same result with the operands swapped.
template <typename Compare, typename Mirrored>
EvaluatorRef bind_comparison(const BoundCall& call) {
  call.require(call.arguments.size() == 2, "takes two arguments");
  const FieldType type = call.arguments[0].type;
  call.require_signature(FieldType::kBoolean, {type, type});
  call.require_null_propagation();
  return with_physical_type(type, [&]<typename Value>(Value) -> EvaluatorRef {
    if (const auto* right = call.arguments[1].literal<Owned<Value>>()) {
      return std::make_shared<LiteralComparison<Value, Compare>>(call.evaluators[0], *right);
    }
    if (const auto* left = call.arguments[0].literal<Owned<Value>>()) {
      return std::make_shared<LiteralComparison<Value, Mirrored>>(call.evaluators[1], *left);
    }
    return std::make_shared<ColumnComparison<Value, Compare>>(call.evaluators[0],
                                                              call.evaluators[1]);
  });
}

EvaluatorRef bind_in(const BoundCall& call) {
  call.require(!call.arguments.empty(), "takes a value and a list");
  call.require(call.type == FieldType::kBoolean, "has a result of the wrong type");
  const Expression& value = call.arguments[0];
  call.require(call.nullable || !value.nullable, "of a nullable value must be nullable");
  return with_physical_type(value.type, [&]<typename Value>(Value) -> EvaluatorRef {
    std::vector<Owned<Value>> list;
    for (const Expression& listed : call.arguments.subspan(1)) {
      const auto* const literal = listed.literal<Owned<Value>>();
      call.require(literal != nullptr && listed.type == value.type,
                   "takes a list of literals that have its value's type and are not null");
      list.push_back(*literal);
    }
    return std::make_shared<InList<Value>>(call.evaluators[0], std::move(list));
  });
}

}  // namespace

std::span<const FunctionDefinition> comparison_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kEqual, "EQUAL", bind_comparison<std::equal_to<>, std::equal_to<>>},
      {Function::kNotEqual, "NOT_EQUAL", bind_comparison<std::not_equal_to<>, std::not_equal_to<>>},
      {Function::kLess, "LESS", bind_comparison<std::less<>, std::greater<>>},
      {Function::kAtMost, "AT_MOST", bind_comparison<std::less_equal<>, std::greater_equal<>>},
      {Function::kGreater, "GREATER", bind_comparison<std::greater<>, std::less<>>},
      {Function::kAtLeast, "AT_LEAST", bind_comparison<std::greater_equal<>, std::less_equal<>>},
      {Function::kIn, "IN", bind_in},
  };
  return kFunctions;
}

}  // namespace streambox
