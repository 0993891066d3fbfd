// The functions that Java computes with BigDecimal, and so on decimal digits.

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "rows/integer_range.h"
#include "rows/scalar_function.h"

namespace streambox {
namespace {

__extension__ using Int128 = __int128;

constexpr int64_t kMaxDecimalScale = 38;
constexpr int64_t kMaxInt64Digits = 18;

constexpr auto kDecimalPowers = [] {
  std::array<Int128, kMaxDecimalScale + 1> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) {
    powers[exponent] = powers[exponent - 1] * 10;
  }
  return powers;
}();

// The number unscaled / 10^scale, as in a BigDecimal.
struct Decimal {
  Int128 unscaled;
  int64_t scale;

  // Returns the decimal with the fewest digits that is read back as `value`.
  static Decimal shortest(double value) {
    if (!std::isfinite(value)) throw EvaluationError("a number is infinite or NaN");
    std::array<char, 32> text;
    const char* const end =
        std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
    int64_t digits = 0;
    int64_t places = -1;
    const char* next = text.data();
    for (; *next != 'e'; ++next) {
      if (*next == '.') continue;
      digits = digits * 10 + (*next - '0');
      ++places;
    }
    int64_t exponent = 0;
    std::from_chars(next + (next[1] == '+' ? 2 : 1), end, exponent);
    return {value < 0 ? -digits : digits, places - exponent};
  }

  // Drops the digits after `places`, which is less than the scale. If `rounds` is set, a half is
  // rounded away from zero.
  Decimal shortened(int64_t places, bool rounds) const {
    if (scale - places > kMaxDecimalScale) return {0, places};
    const Int128 unit = kDecimalPowers[scale - places];
    const Int128 half = rounds ? unit / 2 : 0;
    return {(unscaled + (unscaled < 0 ? -half : half)) / unit, places};
  }

  // Returns the nearest float or double. Requires a scale from 0 to kMaxDecimalScale.
  template <typename Real>
  Real nearest() const {
    // The quotient of two numbers that are exact is rounded correctly.
    constexpr Int128 kExact = Int128{1} << std::numeric_limits<Real>::digits;
    if (unscaled > -kExact && unscaled < kExact && kDecimalPowers[scale] < kExact) {
      return static_cast<Real>(static_cast<int64_t>(unscaled)) /
             static_cast<Real>(static_cast<int64_t>(kDecimalPowers[scale]));
    }
    constexpr size_t kRoomForDigits = 40;
    std::array<char, kRoomForDigits + 8> text;
    char* const exponent = text.begin() + kRoomForDigits;
    char* first = exponent;
    for (Int128 rest = unscaled < 0 ? -unscaled : unscaled; rest != 0 || first == exponent;
         rest /= 10) {
      *--first = static_cast<char>('0' + rest % 10);
    }
    *exponent = 'e';
    Real magnitude = 0;
    std::from_chars(first, std::to_chars(exponent + 1, text.end(), -scale).ptr, magnitude);
    return unscaled < 0 ? -magnitude : magnitude;
  }

  // Returns the encoding of Beam's BigDecimalCoder: the scale as a varint, and then the
  // fewest bytes that hold the unscaled value in big-endian two's complement. Requires a scale from
  // 0 to kMaxDecimalScale.
  std::string_view encode(ScratchArena& arena) const {
    size_t length = 1;
    for (Int128 rest = unscaled >> 7; rest != 0 && rest != -1; rest >>= 8) ++length;
    char* const bytes = arena.allocate_text(1 + length);
    bytes[0] = static_cast<char>(scale);
    for (size_t index = 0; index < length; ++index) {
      bytes[length - index] = static_cast<char>(unscaled >> (8 * index));
    }
    return {bytes, 1 + length};
  }
};

int64_t literal_within(const BoundCall& call, size_t index, int64_t min, int64_t max) {
  const int64_t* const value = call.arguments[index].literal<int64_t>();
  call.require(value != nullptr && *value >= min && *value <= max,
               "takes a literal number of places, within its limits");
  return *value;
}

EvaluatorRef bind_round_or_truncate(const BoundCall& call) {
  call.require_signature(call.type, {call.type, FieldType::kInt64});
  const bool rounds = call.function == Function::kRound;
  if (call.type == FieldType::kDouble) {
    literal_within(call, 1, 0, kMaxDecimalScale);
    return scalar_function<double, double, int64_t>(call, [rounds](double value, int64_t places) {
      const Decimal decimal = Decimal::shortest(value);
      // A decimal has no negative zero.
      if (decimal.scale <= places) return value == 0 ? 0.0 : value;
      return decimal.shortened(places, rounds).nearest<double>();
    });
  }
  const bool is_int32 = call.type == FieldType::kInt32;
  call.require(is_int32 || call.type == FieldType::kInt64, "takes an INT32, an INT64 or a DOUBLE");
  literal_within(call, 1, -kMaxInt64Digits, kMaxDecimalScale);
  return scalar_function<int64_t, int64_t, int64_t>(call, [=](int64_t value, int64_t places) {
    if (places >= 0) return value;
    const Int128 result =
        Decimal{value, 0}.shortened(places, rounds).unscaled * kDecimalPowers[-places];
    return is_int32 ? static_cast<int32_t>(result) : static_cast<int64_t>(result);
  });
}

int64_t printed_integer(double value, int64_t is_shortest) {
  const double magnitude = std::abs(value);
  if (magnitude < 0x1p53) return static_cast<int64_t>(value);
  if (!(magnitude < 0x1p63)) throw_out_of_range(value);
  if (is_shortest != 0) {
    const Decimal decimal = Decimal::shortest(value);
    return static_cast<int64_t>(decimal.unscaled * kDecimalPowers[-decimal.scale]);
  }
  // Older releases of Java print every digit, except those that are worth less than a quarter of
  // the gap between two doubles.
  const int64_t cleared = magnitude < 0x1p58 ? 0 : magnitude < 0x1p61 ? 1 : 2;
  const Decimal exact{static_cast<int64_t>(value), 0};
  return static_cast<int64_t>(exact.shortened(-cleared, /*rounds=*/true).unscaled *
                              kDecimalPowers[cleared]);
}

EvaluatorRef bind_printed_integer(const BoundCall& call) {
  call.require_signature(FieldType::kInt64, {FieldType::kDouble, FieldType::kBoolean});
  return scalar_function<int64_t, double, int64_t>(
      call, [](double value, int64_t is_shortest) { return printed_integer(value, is_shortest); });
}

// `convert` takes an arena and a Decimal, and returns a Result.
template <typename Result, typename Convert>
EvaluatorRef linear_decimal(const BoundCall& call, Convert convert) {
  return scalar_function<Result, int64_t, int64_t, int64_t, int64_t>(
      call,
      [convert](ScratchArena& arena, int64_t value, int64_t factor, int64_t offset, int64_t scale) {
        return convert(arena, Decimal{Int128{value} * factor + offset, scale});
      });
}

EvaluatorRef bind_linear_decimal(const BoundCall& call) {
  constexpr FieldType kInt64 = FieldType::kInt64;
  call.require_signature(call.type, {kInt64, kInt64, kInt64, kInt64});
  literal_within(call, 3, 0, kMaxDecimalScale);
  if (call.type == FieldType::kOpaque) {
    return linear_decimal<std::string_view>(
        call, [](ScratchArena& arena, Decimal decimal) { return decimal.encode(arena); });
  }
  if (call.type == kInt64) {
    return linear_decimal<int64_t>(call, [](ScratchArena& /*arena*/, Decimal decimal) {
      const Int128 whole = decimal.shortened(0, /*rounds=*/false).unscaled;
      if (whole != static_cast<int64_t>(whole)) throw EvaluationError("a DECIMAL is out of range");
      return static_cast<int64_t>(whole);
    });
  }
  return linear_decimal<double>(
      call, [is_float = call.type == FieldType::kFloat](ScratchArena& /*arena*/, Decimal decimal) {
        return is_float ? decimal.nearest<float>() : decimal.nearest<double>();
      });
}

}  // namespace

std::span<const FunctionDefinition> decimal_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kRound, "ROUND", bind_round_or_truncate},
      {Function::kTruncate, "TRUNCATE", bind_round_or_truncate},
      {Function::kPrintedInteger, "PRINTED_INTEGER", bind_printed_integer},
      {Function::kLinearDecimal, "LINEAR_DECIMAL", bind_linear_decimal},
  };
  return kFunctions;
}

}  // namespace streambox
