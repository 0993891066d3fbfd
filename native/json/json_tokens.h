#pragma once

#include <simdjson.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

// Scanners for the usual forms of JSON's scalars. Each is given the start of a token, and returns
// its end, or null if the token is malformed or has a rarer form. None checks what follows the
// token, so the caller must: "12" is also the start of "12.5" and "12x".
//
// The text must end with a NUL, after which kJsonPaddingBytes can be read.

namespace streambox {

inline constexpr size_t kJsonPaddingBytes = simdjson::SIMDJSON_PADDING;

// A comparison of these gives -1 for each byte at which it holds. They are signed, so a byte that
// is not ASCII is less than any that is.
using ByteVector = int8_t __attribute__((vector_size(16)));
static_assert(kJsonPaddingBytes >= sizeof(ByteVector));

inline ByteVector load_bytes(const char* at) {
  ByteVector bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

// Returns the index of the first byte at which a comparison holds, or the size of the vector.
inline size_t first_true(ByteVector comparison) {
#if defined(__SSE2__)
  using Chars = char __attribute__((vector_size(16)));
  const unsigned bits = __builtin_ia32_pmovmskb128(std::bit_cast<Chars>(comparison));
  return std::countr_zero(bits | 1U << sizeof(ByteVector));
#else
  const auto [low, high] = std::bit_cast<std::array<uint64_t, 2> >(comparison);
  return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
#endif
}

inline const char* scan_word(const char* at, std::string_view word) {
  return std::memcmp(at, word.data(), word.size()) == 0 ? at + word.size() : nullptr;
}

inline const char* scan_boolean(const char* at) {
  return *at == 't' ? scan_word(at, "true") : scan_word(at, "false");
}

// Scans a string of valid UTF-8 that has no escape, so that its value is the text in the quotes.
inline const char* scan_string(const char* at) {
  if (*at != '"') return nullptr;
  const char* end = at + 1;
  size_t count;
  do {
    const ByteVector bytes = load_bytes(end);
    count = first_true((bytes == '"') | (bytes == '\\') | (bytes < ' '));
    end += count;
  } while (count == sizeof(ByteVector));
  if (*end == '"') [[likely]] {
    return end + 1;
  }
  do {
    const ByteVector bytes = load_bytes(end);
    count = first_true((bytes == '"') | (bytes == '\\') | ((bytes < ' ') & (bytes >= 0)));
    end += count;
  } while (count == sizeof(ByteVector));
  return *end == '"' && simdjson::validate_utf8(at, end - at) ? end + 1 : nullptr;
}

// The parts of a number. Scanning finds them, and the value is computed only if it is asked for.
// Borrows the text.
class JsonNumber {
 public:
  // Scans only a sign and the digits that follow it.
  const char* scan_integer(const char* at) {
    is_negative_ = *at == '-';
    digits_ = at + is_negative_;
    integer_digits_ = count_digits(digits_);
    end_ = digits_ + integer_digits_;
    // Only zero may start with a 0. The digits are random, so this is tested without a branch.
    const size_t max_digits = *digits_ == '0' ? 1 : kMaxIntegerDigits;
    return integer_digits_ - 1 < max_digits ? end_ : nullptr;
  }

  const char* scan(const char* at) {
    if (scan_integer(at) == nullptr) return nullptr;
    if (*end_ == '.') {
      fraction_digits_ = count_digits(end_ + 1);
      if (fraction_digits_ == 0) return nullptr;
      end_ += 1 + fraction_digits_;
    }
    if (*end_ == 'e' || *end_ == 'E') {
      has_exponent_ = true;
      end_ += end_[1] == '-' || end_[1] == '+' ? 2 : 1;
      const size_t exponent_digits = count_digits(end_);
      if (exponent_digits == 0 || exponent_digits > kMaxExponentDigits) return nullptr;
      end_ += exponent_digits;
    }
    return end_;
  }

  size_t integer_digits() const { return integer_digits_; }
  bool is_integer() const { return fraction_digits_ == 0 && !has_exponent_; }
  // Returns whether it has a fraction and no exponent, and so is within the range of a double.
  bool is_fixed_point() const { return fraction_digits_ > 0 && !has_exponent_; }

  // Requires is_integer(). Returns nothing if the magnitude needs more than 63 bits.
  std::optional<int64_t> integer() const {
    const auto magnitude = static_cast<int64_t>(value_of(digits_, integer_digits_));
    if (magnitude < 0) return std::nullopt;
    return is_negative_ ? -magnitude : magnitude;
  }

  // Returns the nearest double, or nothing if the number is out of range. -0 is an integer, and so
  // has no sign, whereas -0.0 has.
  std::optional<double> real() const {
    if (is_integer()) {
      const std::optional<int64_t> value = integer();
      return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
    }
    if (is_fixed_point() && integer_digits_ + fraction_digits_ < kPowersOfTen.size()) {
      // Both operands of the division are exact, so its one rounding is right (Clinger's method).
      const int64_t scale = kPowersOfTen[fraction_digits_];
      const auto scaled = static_cast<int64_t>(value_of(digits_, integer_digits_) * scale +
                                               value_of(end_ - fraction_digits_, fraction_digits_));
      const double magnitude = static_cast<double>(scaled) / static_cast<double>(scale);
      return is_negative_ ? -magnitude : magnitude;
    }
    double value;
    if (std::from_chars(digits_ - is_negative_, end_, value).ec != std::errc()) return std::nullopt;
    return value;
  }

 private:
  // Any integer of this many digits fits in an unsigned word.
  static constexpr size_t kMaxIntegerDigits = 19;
  static constexpr size_t kMaxExponentDigits = 3;
  // These are the powers that are below 2^53, as is any number that has fewer digits than the last.
  static constexpr std::array<int64_t, 16> kPowersOfTen = [] {
    std::array<int64_t, 16> powers{1};
    for (size_t index = 1; index < powers.size(); ++index) powers[index] = 10 * powers[index - 1];
    return powers;
  }();

  // Counts no further than two vectors.
  static size_t count_digits(const char* at) {
    const auto count_in = [](ByteVector bytes) {
      return first_true((bytes < '0') | (bytes > '9'));
    };
    const size_t count = count_in(load_bytes(at));
    return count < sizeof(ByteVector) ? count : count + count_in(load_bytes(at + count));
  }

  // Converts from one to eight digits at once, by joining neighbours into pairs, fours and eights.
  static uint64_t value_of_word(const char* digits, size_t count) {
    uint64_t word;
    std::memcpy(&word, digits, sizeof word);
    word <<= 8 * (sizeof word - count);
    word = (word & 0x0f0f0f0f0f0f0f0f) * (10 << 8 | 1) >> 8;
    word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;
    return (word & 0x0000ffff0000ffff) * (uint64_t{10'000} << 32 | 1) >> 32;
  }

  static uint64_t value_of(const char* digits, size_t count) {
    size_t done = (count - 1) % 8 + 1;
    uint64_t value = value_of_word(digits, done);
    for (; done < count; done += 8) value = value * 100'000'000 + value_of_word(digits + done, 8);
    return value;
  }

  const char* digits_ = nullptr;
  const char* end_ = nullptr;
  size_t integer_digits_ = 0;
  size_t fraction_digits_ = 0;
  bool is_negative_ = false;
  bool has_exponent_ = false;
};

}  // namespace streambox
