#include "operators/accumulators.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "kpa/simd.h"
#include "operators/aggregates.h"
#include "record/number_order.h"
#include "record/string_order.h"

namespace streambox {
namespace {

template <typename State>
State load_state(const void* words) {
  State state;
  std::memcpy(&state, words, sizeof state);
  return state;
}

template <typename State>
void store_state(uint64_t* words, const State& state) {
  std::memcpy(words, &state, sizeof state);
}

template <typename State>
void append_state(std::vector<uint64_t>& words, const State& state) {
  constexpr size_t kBytesPerWord = sizeof(uint64_t);
  static_assert(sizeof(State) % kBytesPerWord == 0);
  const size_t offset = words.size();
  words.resize(offset + sizeof(State) / kBytesPerWord);
  store_state(&words[offset], state);
}

// Calls add(State&, i) for the index of each value, with that value's state.
template <typename State, typename Add>
void fold_values(const ArgumentValues& values, size_t offset, Add add) {
  const std::span<uint64_t* const> states = values.states;
  if (values.has_one_state) {
    auto state = load_state<State>(states[0] + offset);
    for (size_t i = 0; i < states.size(); ++i) add(state, i);
    store_state(states[0] + offset, state);
    return;
  }
  for (size_t i = 0; i < states.size(); ++i) {
    uint64_t* const words = states[i] + offset;
    auto state = load_state<State>(words);
    add(state, i);
    store_state(words, state);
  }
}

// Beam computes these functions with BigDecimals, which have no such values.
[[noreturn, gnu::cold]] void throw_not_finite(const char* functions) {
  throw std::invalid_argument(std::string(functions) + " cannot take an infinite value or a NaN");
}

// The structs below are monoids, as in aggregates.h, except that of_value() takes the place of
// lift(). It makes the state of the argument's value at an index.

// Gives a monoid whose state is one number its of_value().
template <typename Monoid>
struct OfNumber : Monoid {
  static auto of_value(const uint64_t* numbers, size_t i) {
    return load_state<typename Monoid::State>(&numbers[i]);
  }
};

struct CountValues : SumInteger {
  static State of_value(const uint64_t*, size_t) { return 1; }
};

// Unlike 0.0, this identity leaves a sum of negative zeros negative.
struct SignedSumDouble : SumDouble {
  static constexpr State kIdentity = -0.0;
};

struct MinComparable : NumberMonoid<double> {
  static constexpr State kIdentity = std::numeric_limits<double>::quiet_NaN();
  static State merge(State a, State b) {
    return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
  }
};

struct BitwiseAnd : NumberMonoid<uint64_t> {
  static constexpr State kIdentity = UINT64_MAX;
  static State merge(State a, State b) { return a & b; }
};

struct BitwiseOr : NumberMonoid<uint64_t> {
  static constexpr State kIdentity = 0;
  static State merge(State a, State b) { return a | b; }
};

struct BitwiseXor : NumberMonoid<uint64_t> {
  static constexpr State kIdentity = 0;
  static State merge(State a, State b) { return a ^ b; }
};

struct ExactIntegerSum {
  using State = Uint128;
  static constexpr State kIdentity = 0;
  static State of_value(const uint64_t* numbers, size_t i) {
    return static_cast<State>(Int128{load_state<int64_t>(&numbers[i])});
  }
  static State merge(State a, State b) { return a + b; }
};

// The ten bytes of a long double, padded with zeros. That type holds any 64-bit integer exactly,
// and the square of any double without overflow.
struct StoredLongDouble {
  static_assert(std::numeric_limits<long double>::digits == 64);
  static constexpr size_t kBytes = 10;

  static StoredLongDouble of(long double number) {
    StoredLongDouble stored{};
    std::memcpy(stored.words, &number, kBytes);
    return stored;
  }
  long double get() const { return load_state<long double>(words); }

  uint64_t words[2];
};

struct MomentsState {
  uint64_t count;
  StoredLongDouble mean;
  // The sum of the squares of the values' distances from their mean.
  StoredLongDouble squares;
};

// The updating formulae of Chan, Golub and LeVeque, which lose no accuracy to a large mean.
template <typename Number>
struct Moments {
  using State = MomentsState;
  static constexpr State kIdentity{};

  static State of_value(const uint64_t* numbers, size_t i) {
    const auto number = load_state<Number>(&numbers[i]);
    if (!std::isfinite(number)) throw_not_finite("a variance or a standard deviation");
    return {1, StoredLongDouble::of(static_cast<long double>(number)), {}};
  }

  static State merge(const State& a, const State& b) {
    if (b.count == 0) return a;
    const uint64_t count = a.count + b.count;
    const long double distance = b.mean.get() - a.mean.get();
    const long double shift =
        distance * (static_cast<long double>(b.count) / static_cast<long double>(count));
    return {count, StoredLongDouble::of(a.mean.get() + shift),
            StoredLongDouble::of(a.squares.get() + b.squares.get() +
                                 distance * shift * static_cast<long double>(a.count))};
  }
};

template <typename Monoid>
class MonoidAccumulator final : public Accumulator {
 public:
  explicit MonoidAccumulator(size_t offset) : offset_(offset) {}

  void append_identity(std::vector<uint64_t>& state) const override {
    append_state(state, Monoid::kIdentity);
  }

  void update(const ArgumentValues& values, Blobs&) const override {
    fold_values<State>(values, offset_, [numbers = values.numbers](State& state, size_t i) {
      state = Monoid::merge(state, Monoid::of_value(numbers, i));
    });
  }

  void merge(std::span<uint64_t* const> states, PartialResult* partials, Blobs&) const override {
    fold_values<State>({states}, offset_, [&](State& state, size_t i) {
      state =
          Monoid::merge(state, load_state<State>(partials[i].words + offset_ * sizeof(uint64_t)));
    });
  }

 private:
  using State = typename Monoid::State;

  const size_t offset_;
};

class StringExtreme final : public Accumulator {
 public:
  // `better` is how a string compares with the one that it replaces.
  StringExtreme(size_t offset, std::strong_ordering better) : offset_(offset), better_(better) {}

  void append_identity(std::vector<uint64_t>& state) const override { state.push_back(0); }
  std::optional<size_t> handle_offset() const override { return offset_; }

  void update(const ArgumentValues& values, Blobs& blobs) const override {
    for (size_t i = 0; i < values.states.size(); ++i) {
      add(values.states[i][offset_], values.strings[i], blobs);
    }
  }

  void merge(std::span<uint64_t* const> states, PartialResult* partials,
             Blobs& blobs) const override {
    for (size_t i = 0; i < states.size(); ++i) {
      if (const auto other = partials[i].take_blob(offset_)) add(states[i][offset_], *other, blobs);
    }
  }

 private:
  void add(uint64_t& handle, std::string_view value, Blobs& blobs) const {
    if (handle == 0 || compare_as_utf16(value, blobs.get(handle)) == better_) {
      blobs.set(handle, value);
    }
  }

  const size_t offset_;
  const std::strong_ordering better_;
};

// Sums doubles exactly, at nearly the cost of a rounded sum. The sum is that of two doubles and of
// an ExactSum. The second double collects the rounding errors of the first, and the ExactSum takes
// only what the two cannot hold. Most data never needs it, so it is a blob. The words are the two
// doubles and that blob's handle.
class ExactDoubleSum final : public Accumulator {
 public:
  struct Doubles {
    double high;
    double low;
  };
  static constexpr size_t kHandleWord = 2;

  explicit ExactDoubleSum(size_t offset) : offset_(offset) {}

  static ExactSum sum_in(std::string_view blob) {
    if (blob.size() != sizeof(ExactSum)) {
      throw std::invalid_argument("an exact sum has the wrong size");
    }
    return load_state<ExactSum>(blob.data());
  }

  void append_identity(std::vector<uint64_t>& state) const override {
    state.resize(state.size() + kHandleWord + 1);
  }
  std::optional<size_t> handle_offset() const override { return offset_ + kHandleWord; }

  void update(const ArgumentValues& values, Blobs& blobs) const override {
    if (values.has_one_state && try_add_in_lanes(values, blobs)) return;
    fold_values<Doubles>(values, offset_, [&, numbers = values.numbers](Doubles& sum, size_t i) {
      const auto number = load_state<double>(&numbers[i]);
      if (!try_add(sum, number)) [[unlikely]] {
        add_to_blob(number, values.states[i], blobs);
      }
    });
  }

  void merge(std::span<uint64_t* const> states, PartialResult* partials,
             Blobs& blobs) const override {
    fold_values<Doubles>({states}, offset_, [&](Doubles& sum, size_t i) {
      const auto other = load_state<Doubles>(partials[i].words + offset_ * sizeof(uint64_t));
      for (const double number : {other.high, other.low}) {
        if (!try_add(sum, number)) add_to_blob(number, states[i], blobs);
      }
      if (const auto blob = partials[i].take_blob(offset_ + kHandleWord)) {
        add_to_blob(sum_in(*blob), states[i], blobs);
      }
    });
  }

 private:
  // Knuth's TwoSum, which gives the rounded sum and its exact error. The error is a NaN if anything
  // overflows.
  static Doubles two_sum(double a, double b) {
    const double sum = a + b;
    const double part_of_b = sum - a;
    return {sum, (a - (sum - part_of_b)) + (b - part_of_b)};
  }

  // Returns false, and changes nothing, if the two doubles cannot hold the new sum exactly.
  static bool try_add(Doubles& sum, double number) {
    const Doubles first = two_sum(sum.high, number);
    const Doubles second = two_sum(sum.low, first.low);
    if (second.low != 0) return false;
    sum = {first.high, second.high};
    return true;
  }

  // Independent sums, which vector instructions can add to together.
  static constexpr size_t kLanes = 4;
  struct Lanes {
    std::array<double, kLanes> highs;
    std::array<double, kLanes> lows;
    // These are all zeros if each lane's two doubles hold its sum exactly.
    std::array<uint64_t, kLanes> lost_bits;
  };

  // `count` is a multiple of kLanes.
  static Lanes sum_in_lanes(const uint64_t* numbers, size_t count) {
    Lanes lanes{};
    for (size_t next = 0; next < count; next += kLanes) {
      // Left as a loop, this becomes one vector instruction for each operation.
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const Doubles first = two_sum(lanes.highs[lane], load_state<double>(&numbers[next + lane]));
        const Doubles second = two_sum(lanes.lows[lane], first.low);
        lanes.highs[lane] = first.high;
        lanes.lows[lane] = second.high;
        lanes.lost_bits[lane] |= std::bit_cast<uint64_t>(second.low);
      }
    }
    return lanes;
  }

  // Adds values that all have one state. Returns false, and changes nothing, if they are too few
  // for lanes to pay or if some lane's sum is not exact.
  bool try_add_in_lanes(const ArgumentValues& values, Blobs& blobs) const {
    const size_t count = values.states.size();
    if (count < 8 * kLanes) return false;
    const size_t in_lanes = count - count % kLanes;
    Lanes lanes{};
    run_vectorized(
        [&lanes, in_lanes, numbers = values.numbers] { lanes = sum_in_lanes(numbers, in_lanes); });
    if (lanes.lost_bits != std::array<uint64_t, kLanes>{}) return false;
    uint64_t* const state = values.states[0];
    auto sum = load_state<Doubles>(state + offset_);
    const auto add = [&](double number) {
      if (!try_add(sum, number)) add_to_blob(number, state, blobs);
    };
    std::ranges::for_each(lanes.highs, add);
    std::ranges::for_each(lanes.lows, add);
    for (size_t i = in_lanes; i < count; ++i) add(load_state<double>(&values.numbers[i]));
    store_state(state + offset_, sum);
    return true;
  }

  [[gnu::noinline]] void add_to_blob(double number, uint64_t* state, Blobs& blobs) const {
    if (!std::isfinite(number)) throw_not_finite("an average");
    ExactSum sum;
    sum.add(number);
    add_to_blob(sum, state, blobs);
  }

  void add_to_blob(ExactSum sum, uint64_t* state, Blobs& blobs) const {
    uint64_t& handle = state[offset_ + kHandleWord];
    if (handle != 0) sum.add(sum_in(blobs.get(handle)));
    blobs.set(handle, bytes_of(sum));
  }

  const size_t offset_;
};

template <typename Monoid>
std::unique_ptr<const Accumulator> accumulator_of(size_t offset) {
  return std::make_unique<MonoidAccumulator<Monoid>>(offset);
}

// A state from a damaged snapshot may hold any bits.
long double require_finite(long double number) {
  if (!std::isfinite(number)) throw std::invalid_argument("an aggregate's state is not a number");
  return number;
}

}  // namespace

std::optional<std::string_view> PartialResult::take_blob(size_t offset) {
  const uint64_t size_plus_one = load_word(words + offset * sizeof(uint64_t));
  if (size_plus_one == 0) return std::nullopt;
  ByteReader in(blobs.view());
  const std::string_view blob = in.take(size_plus_one - 1);
  blobs = ByteRange::of(in.rest());
  return blob;
}

std::unique_ptr<const Accumulator> Accumulator::make(Kind kind, size_t offset) {
  switch (kind) {
    case Kind::kCount:
      return accumulator_of<CountValues>(offset);
    case Kind::kWrappingSum:
      return accumulator_of<OfNumber<SumInteger>>(offset);
    case Kind::kMinInteger:
      return accumulator_of<OfNumber<MinInteger>>(offset);
    case Kind::kMaxInteger:
      return accumulator_of<OfNumber<MaxInteger>>(offset);
    case Kind::kBitAnd:
      return accumulator_of<OfNumber<BitwiseAnd>>(offset);
    case Kind::kBitOr:
      return accumulator_of<OfNumber<BitwiseOr>>(offset);
    case Kind::kBitXor:
      return accumulator_of<OfNumber<BitwiseXor>>(offset);
    case Kind::kSumDouble:
      return accumulator_of<OfNumber<SignedSumDouble>>(offset);
    case Kind::kMinDouble:
      return accumulator_of<OfNumber<MinDouble>>(offset);
    case Kind::kMaxDouble:
      return accumulator_of<OfNumber<MaxDouble>>(offset);
    case Kind::kMinComparable:
      return accumulator_of<OfNumber<MinComparable>>(offset);
    case Kind::kMinString:
      return std::make_unique<StringExtreme>(offset, std::strong_ordering::less);
    case Kind::kMaxString:
      return std::make_unique<StringExtreme>(offset, std::strong_ordering::greater);
    case Kind::kExactIntegerSum:
      return accumulator_of<ExactIntegerSum>(offset);
    case Kind::kExactDoubleSum:
      return std::make_unique<ExactDoubleSum>(offset);
    case Kind::kIntegerMoments:
      return accumulator_of<Moments<int64_t>>(offset);
    case Kind::kDoubleMoments:
      return accumulator_of<Moments<double>>(offset);
  }
  throw std::invalid_argument("unknown accumulator");
}

Int128 exact_integer_sum(const uint64_t* words) { return load_state<Int128>(words); }

RoundedDecimal integer_average(const uint64_t* words, uint64_t count) {
  const Int128 total = exact_integer_sum(words);
  const long double estimate = static_cast<long double>(total) / static_cast<long double>(count);
  if (const auto average = RoundedDecimal::of_estimate(estimate)) return *average;
  ExactSum sum;
  sum.add(total);
  return RoundedDecimal::of_quotient(sum, count);
}

RoundedDecimal double_average(const uint64_t* words, const Blobs& blobs, uint64_t count) {
  const auto [high, low] = load_state<ExactDoubleSum::Doubles>(words);
  const long double estimate =
      require_finite(static_cast<long double>(high) + low) / static_cast<long double>(count);
  ExactSum sum;
  if (const uint64_t handle = words[ExactDoubleSum::kHandleWord]; handle != 0) {
    sum = ExactDoubleSum::sum_in(blobs.get(handle));
  } else if (const auto average = RoundedDecimal::of_estimate(estimate)) {
    return *average;
  }
  sum.add(high);
  sum.add(low);
  return RoundedDecimal::of_quotient(sum, count);
}

RoundedDecimal variance(const uint64_t* words, bool of_sample) {
  const auto moments = load_state<MomentsState>(words);
  if (moments.count < 2) return RoundedDecimal::nearest(0);
  return RoundedDecimal::nearest(require_finite(moments.squares.get()) /
                                 static_cast<long double>(moments.count - (of_sample ? 1 : 0)));
}

}  // namespace streambox
