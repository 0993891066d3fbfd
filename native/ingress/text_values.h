#pragma once

#include <optional>

#include "ingress/number_parser.h"
#include "ingress/row_builder.h"
#include "ingress/text.h"
#include "ingress/times.h"

namespace streambox::ingress {

// Converts the text values of one stream to their fields' types, accepting the usual ways that
// people and programs write them. It borrows the spec and the builder.
class TextValues {
 public:
  TextValues(const IngressSpec& spec, RowBuilder& builder);

  // Sets the decimal separator to assume until the stream has shown one.
  void presume_decimal_separator(char separator) { numbers_.presume(separator); }

  // Puts the value in the builder's current row. Throws BadRecord if the field cannot hold it.
  void put(size_t field, std::string_view text) {
    const FieldType type = spec_.schema.fields[field].type;
    const bool is_time = type == FieldType::kDateTime;
    // The types up to kInt64 are the integers.
    std::optional<int64_t> word =
        is_time || type <= FieldType::kInt64 ? parse_short_digits(text) : std::nullopt;
    // A number for a time is a count since the Unix epoch.
    if (word && is_time) word = times_[field].from_epoch_number(*word);
    word ? builder_.put_word(field, *word) : parse_and_put(field, text);
  }

  TimeField& time_field(size_t field) { return times_[field]; }

  // Whether the text could be a time: a written date, or any number, since that may be a count
  // since 1970. Calling this has no effect on how values are read.
  bool looks_like_time(std::string_view text) {
    return NumberParser::is_number(trimmed(text)) || date_detector_.parse(trimmed(text));
  }

 private:
  // The fast path for the commonest value by far: plain digits, too few to overflow.
  static std::optional<int64_t> parse_short_digits(std::string_view text) {
    if (text.empty() || text.size() > std::numeric_limits<int64_t>::digits10) return std::nullopt;
    int64_t value = 0;
    for (const char c : text) {
      if (!is_digit(c)) return std::nullopt;
      value = value * 10 + (c - '0');
    }
    return value;
  }

  void parse_and_put(size_t field, std::string_view text);
  // Parses and puts a number, a boolean or a time. Returns false if the text is not of the field's
  // type.
  bool put_word(size_t field, std::string_view text);
  std::optional<Timestamp> time(size_t field, std::string_view text);

  const IngressSpec& spec_;
  RowBuilder& builder_;
  NumberParser numbers_;
  std::vector<TimeField> times_;
  // Only looks_like_time() uses this parser.
  DateParser date_detector_;
  std::string decoded_bytes_;
};

}  // namespace streambox::ingress
