#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "record/row.h"

// The aggregates that run natively, each giving what Beam's Java function gives. A row's value is
// one 8-byte number or a partial State, and either can be lifted into a State and merged.

namespace streambox {

// Count is a sum of ones. 32-bit integers travel as 64-bit ones; narrowing the sum afterwards
// overflows just as Java's int does.
enum class Aggregate {
  kSumInteger,
  kMinInteger,
  kMaxInteger,
  kSumDouble,
  kMinDouble,
  kMaxDouble,
  kMean,
};

// An aggregate whose partial result is a number like its inputs.
template <typename Number>
struct ScalarAggregate {
  using State = Number;
  static State lift(const Row& row) { return std::bit_cast<Number>(row.value_word); }
  static Number result(State state) { return state; }
};

struct SumInteger : ScalarAggregate<uint64_t> {
  static constexpr State kIdentity = 0;
  static State merge(State a, State b) { return a + b; }
};

struct MinInteger : ScalarAggregate<int64_t> {
  static constexpr State kIdentity = INT64_MAX;
  static State merge(State a, State b) { return b < a ? b : a; }
};

struct MaxInteger : ScalarAggregate<int64_t> {
  static constexpr State kIdentity = INT64_MIN;
  static State merge(State a, State b) { return b > a ? b : a; }
};

struct SumDouble : ScalarAggregate<double> {
  static constexpr State kIdentity = 0.0;
  static State merge(State a, State b) { return a + b; }
};

// As in java.lang.Math, NaN wins and -0.0 is less than 0.0.
struct MinDouble : ScalarAggregate<double> {
  static constexpr State kIdentity = std::numeric_limits<double>::infinity();
  static State merge(State a, State b) {
    return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
  }
};

struct MaxDouble : ScalarAggregate<double> {
  static constexpr State kIdentity = -std::numeric_limits<double>::infinity();
  static State merge(State a, State b) {
    return std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b;
  }
};

struct Mean {
  struct State {
    double sum;
    uint64_t count;
  };
  static constexpr State kIdentity = {0.0, 0};

  static State lift(const Row& row) {
    if (row.has_inline_value()) return {std::bit_cast<double>(row.value_word), 1};
    if (row.value().size() != sizeof(State)) {
      throw std::invalid_argument("a mean's input is neither a number nor a partial mean");
    }
    State state;
    std::memcpy(&state, row.value().data(), sizeof state);
    return state;
  }
  static State merge(State a, State b) { return {a.sum + b.sum, a.count + b.count}; }
  static double result(State state) { return state.sum / static_cast<double>(state.count); }
};

// Returns what `use` makes of one of the structs above.
template <typename Use>
auto with_aggregate(Aggregate aggregate, Use use) {
  switch (aggregate) {
    case Aggregate::kSumInteger:
      return use(SumInteger());
    case Aggregate::kMinInteger:
      return use(MinInteger());
    case Aggregate::kMaxInteger:
      return use(MaxInteger());
    case Aggregate::kSumDouble:
      return use(SumDouble());
    case Aggregate::kMinDouble:
      return use(MinDouble());
    case Aggregate::kMaxDouble:
      return use(MaxDouble());
    case Aggregate::kMean:
      return use(Mean());
  }
  throw std::invalid_argument("unknown aggregate");
}

}  // namespace streambox
