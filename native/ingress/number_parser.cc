#include "ingress/number_parser.h"

#include <charconv>

#include "ingress/field_rules.h"
#include "ingress/text.h"

namespace streambox::ingress {
namespace {

// A stream's decimal separator may be a point or a comma, so a number such as 1.234 is ambiguous.
// Unless the pipeline declares the separator, the parser goes by the one that unambiguous numbers
// have shown, or else by a presumed one. BadRecord refuses one record, and BadStream fails the job.

constexpr size_t kNone = std::string_view::npos;
constexpr const char* kSeparatorAdvice = ". withDecimalSeparator() says which the text has";

char other_separator(char separator) { return separator == '.' ? ',' : '.'; }
std::string separator_name(char separator) { return separator == '.' ? "point" : "comma"; }

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

size_t find_separator(std::string_view number) {
  const auto found = std::ranges::find_if(number, [](char c) { return c == '.' || c == ','; });
  return found == number.end() ? kNone : found - number.begin();
}

// Whether what is before `at` could be the first group of a number with thousands separators.
bool starts_with_group(std::string_view number, size_t at) {
  const size_t first = number.starts_with('-') || number.starts_with('+') ? 1 : 0;
  return at > first && at - first <= 3 && number[first] != '0';
}

bool is_group(std::string_view text) {
  return text.size() == 3 && std::ranges::all_of(text, is_digit);
}

// Whether the separator at offset `at` could separate either decimals or thousands, as in 1.234.
bool is_ambiguous(std::string_view number, size_t at) {
  return is_group(number.substr(at + 1)) && starts_with_group(number, at);
}

// Parses the number with the separator at offset `at` as its decimal separator.
std::optional<double> read_fraction(std::string_view number, size_t at) {
  if (number[at] == '.') return whole_text_as<double>(number);
  std::string with_point(number);
  with_point[at] = '.';
  return whole_text_as<double>(with_point);
}

// Rewrites a number so that it has a decimal point and no thousands separators. The result is empty
// if the separators are out of place.
std::string plain_number(std::string_view number, char decimal) {
  const char thousands = other_separator(decimal);
  const size_t end = std::min(number.find(decimal), number.size());
  size_t at = std::min(number.find(thousands), end);
  if (at < end && !starts_with_group(number, at)) return "";
  std::string plain(number.substr(0, at));
  for (; at < end; at += 4) {
    const std::string_view group = number.substr(at + 1, 3);
    if (number[at] != thousands || !is_group(group)) return "";
    plain += group;
  }
  if (end < number.size()) plain.append(".").append(number.substr(end + 1));
  return plain;
}

// Parses an integer that may have a fraction of zeros, since spreadsheets and data frames write 12
// as 12.0.
std::optional<int64_t> read_whole_number(std::string_view number) {
  const size_t at = find_separator(number);
  if (at != kNone && number.find_first_not_of('0', at + 1) != kNone) return std::nullopt;
  return whole_text_as<int64_t>(number.substr(0, at));
}

}  // namespace

bool NumberParser::is_number(std::string_view text) {
  const size_t at = find_separator(text);
  return (at == kNone ? whole_text_as<double>(text) : read_fraction(text, at)).has_value();
}

std::optional<int64_t> NumberParser::integer(const Field& field, std::string_view text) {
  const size_t at = find_separator(text);
  if (at == kNone) return whole_text_as<int64_t>(text);
  if (declared_separator_ != 0) return read_whole_number(plain_number(text, declared_separator_));
  if (is_ambiguous(text, at)) return std::nullopt;
  const std::optional<int64_t> value = read_whole_number(text);
  if (value) note_separator(text[at], field, text);
  return value;
}

std::optional<double> NumberParser::real(const Field& field, std::string_view text) {
  const size_t at = find_separator(text);
  if (at == kNone) return whole_text_as<double>(text);
  const char separator = text[at];
  if (declared_separator_ != 0 && declared_separator_ != separator) {
    return whole_text_as<double>(plain_number(text, declared_separator_));
  }
  const std::optional<double> value = read_fraction(text, at);
  if (declared_separator_ != 0) return value;
  if (!value) {
    // A number such as 1.234,5 is refused, but it still shows the stream's convention.
    const char decimal = other_separator(separator);
    if (whole_text_as<double>(plain_number(text, decimal))) note_separator(decimal, field, text);
  } else if (is_ambiguous(text, at)) {
    take_as_fraction(separator, field, text);
  } else {
    note_separator(separator, field, text);
  }
  return value;
}

// Records that `text` shows `separator` to be the decimal separator. Throws if fraction_, the first
// ambiguous number that was accepted, was read with the other separator.
void NumberParser::note_separator(char separator, const Field& field, std::string_view text) {
  if (fraction_separator_ == other_separator(separator)) [[unlikely]] {
    const std::string problem =
        "field '" + field.name + "' is " + excerpt(text) +
        ", as where the decimal separator is a " + separator_name(separator) + ", so the earlier " +
        excerpt(fraction_) + " may have been thousands and not a fraction" + kSeparatorAdvice;
    // If other numbers have confirmed the earlier fraction's separator, only this record is bad.
    if (has_shown(fraction_separator_)) throw BadRecord(problem);
    throw BadStream(problem);
  }
  has_shown(separator) = true;
}

// Accepts the ambiguous number `text` as a fraction, unless its separator is in doubt.
void NumberParser::take_as_fraction(char separator, const Field& field, std::string_view text) {
  if (has_shown(other_separator(separator)) ||
      (!has_shown(separator) && separator != presumed_separator_)) {
    refuse_field(field, "is " + excerpt(text) + ", whose " + separator_name(separator) +
                            " may separate thousands or decimals" + kSeparatorAdvice);
  }
  if (fraction_separator_ != 0) return;
  fraction_ = text;
  fraction_separator_ = separator;
}

}  // namespace streambox::ingress
