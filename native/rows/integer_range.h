#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>

#include "record/schema.h"
#include "rows/evaluator.h"

namespace streambox {

// The values of an integer type. BYTE, INT16 and INT32 have Java's, and any other has an INT64's.
class IntegerRange {
 public:
  explicit IntegerRange(FieldType type)
      : sign_bit_(uint64_t{1} << (type == FieldType::kByte    ? 7
                                  : type == FieldType::kInt16 ? 15
                                  : type == FieldType::kInt32 ? 31
                                                              : 63)) {}

  int64_t min() const { return static_cast<int64_t>(-sign_bit_); }
  int64_t max() const { return static_cast<int64_t>(sign_bit_ - 1); }

  // Keeps the low bits and extends their sign, as Java's narrowing does. It uses no shift, because
  // AVX2 has no arithmetic shift of 64 bits.
  int64_t wrap(uint64_t bits) const {
    return static_cast<int64_t>(((bits & (2 * sign_bit_ - 1)) ^ sign_bit_) - sign_bit_);
  }

 private:
  uint64_t sign_bit_;
};

// Fails an expression for an int64_t or a double that its result's type cannot hold.
template <typename Number>
[[noreturn]] void throw_out_of_range(Number value) {
  std::array<char, 32> digits;
  char* const end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  throw EvaluationError("the value " + std::string(digits.data(), end) + " is out of range");
}

}  // namespace streambox
