#pragma once

#include <array>
#include <tuple>
#include <utility>

#include "kpa/simd.h"
#include "rows/function_table.h"
#include "rows/text_limit.h"

// Makes an evaluator from a kernel, which is a function of one row's values. The result is null if
// any argument is. Result and Arguments are each int64_t, double or std::string_view. For example:
//
//   EvaluatorRef bind_length(const BoundCall& call) {
//     call.require_signature(FieldType::kInt32, {FieldType::kBytes});
//     return scalar_function<int64_t, std::string_view>(
//         call, [](std::string_view bytes) { return std::ssize(bytes); });
//   }
//
// A literal argument reaches the kernel as any other does. To prepare something from it once, such
// as a pattern, read it from BoundCall::arguments and let the kernel capture the result.

namespace streambox {
namespace scalar_internal {

template <typename Value>
bool is_held_as(FieldType type) {
  return with_physical_type(type, [](auto held) { return std::is_same_v<decltype(held), Value>; });
}

template <bool kIsTotal, typename Kernel, typename Result, typename... Arguments>
class ScalarFunction final : public Evaluator {
 public:
  ScalarFunction(const BoundCall& call, Kernel kernel) : kernel_(std::move(kernel)) {
    call.require(call.arguments.size() == kArity, "has the wrong number of arguments");
    size_t index = 0;
    call.require((is_held_as<Arguments>(call.arguments[index++].type) && ...),
                 "has an argument of the wrong type");
    call.require(is_held_as<Result>(call.type), "has a result of the wrong type");
    call.require_null_propagation();
    std::ranges::copy(call.evaluators, arguments_.begin());
  }

  ColumnVector evaluate(const EvaluationContext& context, Selection rows) const override {
    std::array<ColumnVector, kArity> columns;
    const uint8_t* validity = nullptr;
    for (size_t index = 0; index < kArity; ++index) {
      columns[index] = arguments_[index]->evaluate(context, rows);
      validity = both_valid(validity, columns[index].validity, rows.extent(), context.arena);
    }
    ColumnBuilder<Result> result(context.arena, rows.extent());
    [&]<size_t... kIndexes>(std::index_sequence<kIndexes...>) {
      if constexpr (kIsTotal) {
        run_total(rows, result.values(), columns[kIndexes].template values<Arguments>()...);
      } else {
        run(ColumnVector{nullptr, validity}.not_null(rows, context.arena), context.arena, result,
            columns[kIndexes].template values<Arguments>()...);
      }
    }
    (std::index_sequence_for<Arguments...>());
    return {result.values(), validity};
  }

 private:
  static constexpr size_t kArity = sizeof...(Arguments);

  static auto apply(const Kernel& kernel, ScratchArena& arena, Arguments... values) {
    if constexpr (std::is_invocable_v<const Kernel&, ScratchArena&, Arguments...>) {
      return kernel(arena, values...);
    } else {
      return kernel(values...);
    }
  }

  using Returned = std::invoke_result_t<decltype(&apply), Kernel, ScratchArena&, Arguments...>;
  static_assert(!std::is_same_v<Returned, std::string>, "a kernel must return text in the arena");

  void run(Selection rows, ScratchArena& arena, ColumnBuilder<Result>& result,
           const Arguments*... values) const {
    [[maybe_unused]] const TextLimit limit(arena);
    for (const size_t row : rows) {
      if constexpr (std::is_same_v<Result, std::string_view>) limit.check();
      result.set(row, apply(kernel_, arena, values[row]...));
    }
  }

  void run_total(Selection rows, Result* results, const Arguments*... values) const {
    // Vector instructions over all rows are faster than picking out half of them or more.
    if (const size_t extent = rows.extent(); 2 * rows.size() >= extent) {
      return run_vectorized([=, kernel = kernel_] {
        for (size_t row = 0; row < extent; ++row) results[row] = kernel(values[row]...);
      });
    }
    const Kernel kernel = kernel_;
    for (const size_t row : rows) results[row] = kernel(values[row]...);
  }

  const Kernel kernel_;
  std::array<EvaluatorRef, kArity> arguments_;
};

}  // namespace scalar_internal

// The kernel is called only for selected rows whose arguments are not null, and from any thread. It
// may throw EvaluationError, and may take a ScratchArena& before its arguments. Text that it
// returns must lie in that arena, in an argument, or in the kernel itself.
template <typename Result, typename... Arguments, typename Kernel>
EvaluatorRef scalar_function(const BoundCall& call, Kernel kernel) {
  return std::make_shared<scalar_internal::ScalarFunction<false, Kernel, Result, Arguments...>>(
      call, std::move(kernel));
}

// This is for a cheap kernel on numbers, which is defined for all their values and never fails. It
// is vectorised, and so is also called with the arbitrary values of other rows and of nulls.
template <typename Result, typename... Arguments, typename Kernel>
EvaluatorRef vectorized_function(const BoundCall& call, Kernel kernel) {
  static_assert((std::is_arithmetic_v<Arguments> && ...));
  return std::make_shared<scalar_internal::ScalarFunction<true, Kernel, Result, Arguments...>>(
      call, std::move(kernel));
}

}  // namespace streambox
