// Conversions between numbers and text, as Java's Long, Float and Double make them.

#include <array>
#include <charconv>
#include <limits>
#include <string>

#include "rows/scalar_function.h"
#include "rows/wtf8.h"

namespace streambox {
namespace {

EvaluatorRef bind_format_integer(const BoundCall& call) {
  call.require(call.type == FieldType::kString, "gives a STRING");
  return scalar_function<std::string_view, int64_t>(call, [](ScratchArena& arena, int64_t value) {
    std::array<char, std::numeric_limits<int64_t>::digits10 + 2> text;
    return arena.copy({text.data(), std::to_chars(text.begin(), text.end(), value).ptr});
  });
}

[[noreturn]] void throw_not_a_number(std::string_view text, std::string_view kind) {
  constexpr size_t kMaxQuotedCharacters = 64;
  std::string_view rest = text;
  for (size_t count = 0; count < kMaxQuotedCharacters && !rest.empty(); ++count) {
    wtf8::pop_front(rest);
  }
  text.remove_suffix(rest.size());
  throw EvaluationError("the text '" + std::string(text) + (rest.empty() ? "" : "...") +
                        "' is not " + std::string(kind));
}

// Removes what Java's String.trim does, and then any sign. Returns whether that was a minus.
bool trim_and_pop_sign(std::string_view& text) {
  const auto is_blank = [](char byte) { return static_cast<uint8_t>(byte) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

// Returns nothing unless the character is one of the ten that start at one of `zeros`.
std::optional<uint64_t> digit_value(char32_t character, std::string_view zeros) {
  while (!zeros.empty()) {
    if (const char32_t digit = character - wtf8::pop_front(zeros); digit < 10) return digit;
  }
  return {};
}

std::optional<int64_t> parse_java_integer(std::string_view text, std::string_view zeros, int bits) {
  const bool is_negative = trim_and_pop_sign(text);
  if (text.empty()) return {};
  const uint64_t limit = (uint64_t{1} << (bits - 1)) - (is_negative ? 0 : 1);
  uint64_t magnitude = 0;
  while (!text.empty()) {
    const std::optional<uint64_t> digit = digit_value(wtf8::pop_front(text), zeros);
    if (!digit || magnitude > (limit - *digit) / 10) return {};
    magnitude = magnitude * 10 + *digit;
  }
  return static_cast<int64_t>(is_negative ? -magnitude : magnitude);
}

EvaluatorRef bind_parse_integer(const BoundCall& call) {
  call.require_signature(call.type, {FieldType::kString, FieldType::kString});
  const int bits = call.type == FieldType::kInt16 ? 16 : call.type == FieldType::kInt32 ? 32 : 64;
  call.require(bits < 64 || call.type == FieldType::kInt64, "gives an INT16, INT32 or INT64");
  return scalar_function<int64_t, std::string_view, std::string_view>(
      call, [bits](std::string_view text, std::string_view zeros) {
        const std::optional<int64_t> value = parse_java_integer(text, zeros, bits);
        if (!value) throw_not_a_number(text, "an integer of " + std::to_string(bits) + " bits");
        return *value;
      });
}

// Returns whether a number that no float or double is near is too large, and not too small.
bool overflows_real(std::string_view number, bool is_hex) {
  const size_t marker = std::min(number.find_first_of(is_hex ? "pP" : "eE"), number.size());
  const std::string_view digits = number.substr(0, marker);
  const auto point = static_cast<double>(std::min(digits.find('.'), marker));
  const double whole_digits = point - static_cast<double>(digits.find_first_not_of("0."));
  double exponent = 0;
  for (const char digit : number.substr(marker)) {
    if (digit >= '0' && digit <= '9') exponent = exponent * 10 + (digit - '0');
  }
  const bool is_exponent_negative = number.find('-') != std::string_view::npos;
  return whole_digits * (is_hex ? 4 : 1) + (is_exponent_negative ? -exponent : exponent) > 0;
}

template <typename Real>
std::optional<double> parse_java_real(std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double sign = trim_and_pop_sign(text) ? -1 : 1;
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return sign * kInfinity;
  if (!text.empty() && text.find_last_of("fFdD") == text.size() - 1) text.remove_suffix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  // from_chars would also take a second sign, other spellings of infinity, and a hexadecimal number
  // that has no exponent.
  if (text.find_first_of(is_hex ? ".0123456789abcdefABCDEF" : ".0123456789") != 0 ||
      (is_hex && text.find_first_of("pP") == std::string_view::npos)) {
    return {};
  }
  Real value = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), value,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (end != text.end()) return {};
  if (error == std::errc()) return sign * value;
  return sign * (overflows_real(text, is_hex) ? kInfinity : 0);
}

EvaluatorRef bind_parse_real(const BoundCall& call) {
  call.require_signature(call.type, {FieldType::kString});
  const auto parse =
      call.type == FieldType::kFloat ? parse_java_real<float> : parse_java_real<double>;
  return scalar_function<double, std::string_view>(call, [parse](std::string_view text) {
    const std::optional<double> value = parse(text);
    if (!value) throw_not_a_number(text, "a number");
    return *value;
  });
}

}  // namespace

std::span<const FunctionDefinition> number_text_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kFormatInteger, "FORMAT_INTEGER", bind_format_integer},
      {Function::kParseInteger, "PARSE_INTEGER", bind_parse_integer},
      {Function::kParseReal, "PARSE_REAL", bind_parse_real},
  };
  return kFunctions;
}

}  // namespace streambox
