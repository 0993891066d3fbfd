#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "ingress/ingress_spec.h"

// What each field of a well-formed packed row may hold.

namespace streambox::ingress {

// Thrown for a problem that invalidates one record and leaves the rest of the stream readable.
using BadRecord = std::invalid_argument;

// Thrown for a record that casts doubt on the whole stream. It fails the job even if the pipeline
// has dead letters.
class BadStream : public BadRecord {
  using BadRecord::BadRecord;
};

// Throws BadRecord: "field 'NAME' " and then the problem.
[[noreturn]] void refuse_field(const Field& field, const std::string& problem);

// The values that one field allows, for a field that is stored as a 64-bit word. Borrows the spec.
class WordRule {
 public:
  WordRule(const IngressSpec& spec, size_t field);

  const Field& field() const { return *field_; }
  bool allows_all() const { return max_rank_ == UINT64_MAX && field_->type != FieldType::kFloat; }

  // A word's rank is its distance above the field's minimum, and span() is the rank of the field's
  // maximum. So a word is within both bounds if its rank is at most span(), which takes one
  // unsigned comparison.
  uint64_t rank(int64_t word) const { return static_cast<uint64_t>(word) - min_; }
  uint64_t span() const { return max_rank_; }
  int64_t word_of_rank(uint64_t rank) const { return static_cast<int64_t>(rank + min_); }

  // A FLOAT is stored as the bits of a double, which must be NaN or exact in single precision.
  bool allows(int64_t word) const {
    if (field_->type != FieldType::kFloat) return rank(word) <= max_rank_;
    const auto real = std::bit_cast<double>(word);
    return static_cast<float>(real) == real || std::isnan(real);
  }

  // Throws BadRecord unless the word is allowed.
  void check(int64_t word) const {
    if (!allows(word)) refuse(word);
  }

 private:
  [[noreturn]] void refuse(int64_t word) const;

  const Field* field_;
  uint64_t min_;
  uint64_t max_rank_;
};

// Returns a rule for each field of the schema. The rules borrow the spec.
std::vector<WordRule> word_rules(const IngressSpec& spec);

// Throws BadRecord for a string that is not UTF-8.
void check_bytes(const Field& field, std::string_view bytes);

}  // namespace streambox::ingress
