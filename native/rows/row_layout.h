#pragma once

#include <algorithm>
#include <string_view>

#include "record/schema.h"

namespace streambox {

// Finds the fields of packed rows, whose fields lie end to end. A field is 8 bytes, or a varint
// length and that many bytes. A nullable field has a byte before that, and is only that byte, 0, if
// it is null. Only check() is safe on a row that may be malformed. Immutable.
class RowLayout {
 public:
  explicit RowLayout(Schema schema)
      : schema_(std::move(schema)),
        leading_words_(std::ranges::find_if_not(schema_.fields, &Field::is_plain_word) -
                       schema_.fields.begin()) {}

  const std::vector<Field>& fields() const { return schema_.fields; }
  bool has_fixed_offset(size_t field) const { return field <= leading_words_; }

  // Returns where a field starts. For the index after the last field, it returns where the row
  // ends.
  const char* find(const char* row, size_t field) const {
    const size_t known = std::min(field, leading_words_);
    return skip(row + known * sizeof(uint64_t), known, field);
  }

  // Given that the field `from` starts at `at`, returns where the field `to` starts.
  const char* skip(const char* at, size_t from, size_t to) const {
    for (; from < to; ++from) {
      const Field& field = fields()[from];
      if (field.nullable && *at++ == 0) continue;
      if (field.is_word()) {
        at += sizeof(uint64_t);
      } else {
        const std::string_view text = text_at(at);
        at = text.data() + text.size();
      }
    }
    return at;
  }

  // Returns the bytes of the variable-length field whose varint length is at `at`.
  static std::string_view text_at(const char* at) {
    size_t size = 0;
    for (int shift = 0;; shift += 7) {
      const auto next = static_cast<uint8_t>(*at++);
      size |= size_t{next & 0x7fU} << shift;
      if (next < 0x80) return {at, size};
    }
  }

  // Throws std::invalid_argument unless the bytes are exactly one row.
  void check(std::string_view row) const {
    ByteReader in(row);
    in.take(leading_words_ * sizeof(uint64_t));
    for (size_t index = leading_words_; index < fields().size(); ++index) fields()[index].read(in);
    if (!in.at_end()) throw std::invalid_argument("a row is longer than its schema says");
  }

 private:
  Schema schema_;
  // How many fields at the start of a row are 8 bytes and not nullable, and so have fixed offsets.
  size_t leading_words_;
};

}  // namespace streambox
