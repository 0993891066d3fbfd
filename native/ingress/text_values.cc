#include "ingress/text_values.h"

#include <charconv>

#include "ingress/text.h"
#include "ingress/times.h"

namespace streambox::ingress {
namespace {

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return equals_in_any_case(text, word); });
}

std::optional<int64_t> boolean(std::string_view text) {
  if (is_one_of(text, {"true", "1", "t", "yes", "y"})) return 1;
  if (is_one_of(text, {"false", "0", "f", "no", "n"})) return 0;
  return std::nullopt;
}

size_t find_mark(std::string_view number) {
  const auto mark = std::ranges::find_if(number, [](char c) { return c == '.' || c == ','; });
  return mark == number.end() ? std::string_view::npos : mark - number.begin();
}

// As in 1,234 and 12.000, which mean different numbers in different countries.
bool may_separate_thousands(std::string_view number, size_t mark) {
  const size_t first = number.starts_with('-') || number.starts_with('+') ? 1 : 0;
  return mark > first && mark - first <= 3 && number[first] != '0' && number.size() == mark + 4 &&
         std::ranges::all_of(number.substr(mark + 1), is_digit);
}

int base64_digit(char c) {
  if (c >= 'A' && c <= 'Z') return c - 'A';
  if (c >= 'a' && c <= 'z') return c - 'a' + 26;
  if (is_digit(c)) return c - '0' + 52;
  if (c == '+' || c == '-') return 62;
  return c == '/' || c == '_' ? 63 : -1;
}

bool decode_base64(std::string_view text, std::string& bytes) {
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  bytes.clear();
  uint32_t bits = 0;
  int held = 0;
  for (const char c : text) {
    const int digit = base64_digit(c);
    if (digit < 0) return false;
    bits = bits << 6 | digit;
    held += 6;
    if (held >= 8) {
      held -= 8;
      bytes += static_cast<char>(bits >> held);
    }
  }
  return held < 6;
}

const char* expectation(const Field& field) {
  if (field.type == FieldType::kBoolean) return "true or false";
  if (field.type == FieldType::kDateTime) {
    return "a time like 2024-01-31T09:30:00Z, or a plain count since 1970";
  }
  if (field.type == FieldType::kBytes) return "Base64";
  return field.is_real() ? "a plain number, with no unit or thousands separator"
                         : "a plain 64-bit integer, with no unit or thousands separator";
}

}  // namespace

TextValues::TextValues(const IngressSpec& spec, RowBuilder& builder)
    : spec_(spec), builder_(builder) {
  const bool counts_millis = spec.epoch_unit == std::chrono::milliseconds(1);
  for (const Field& field : spec.schema.fields) {
    is_count_.push_back(field.type <= FieldType::kInt64 ||
                        (field.type == FieldType::kDateTime && counts_millis));
  }
}

void TextValues::put_any(size_t field, std::string_view text) {
  const Field& described = spec_.schema.fields[field];
  if (described.type == FieldType::kString) return builder_.put_bytes(field, text);
  text = trimmed(text);
  if (described.type == FieldType::kBytes) {
    if (decode_base64(text, scratch_)) return builder_.put_bytes(field, scratch_);
  } else if (text.empty()) {
    return builder_.put_null(field, "is empty");
  } else if (put_word(field, text)) {
    return;
  } else if (described.nullable && is_one_of(text, {"null", "na", "n/a", "\\n"})) {
    return builder_.put_null(field, "is null");
  }
  refuse_field(described, "is " + excerpt(text) + ", which is not " + expectation(described));
}

bool TextValues::put_word(size_t field, std::string_view text) {
  const Field& described = spec_.schema.fields[field];
  if (described.is_real()) {
    const std::optional<double> value = real(text);
    if (value) builder_.put_real(field, *value);
    return value.has_value();
  }
  const std::optional<int64_t> word = described.type == FieldType::kBoolean    ? boolean(text)
                                      : described.type == FieldType::kDateTime ? time(text)
                                                                               : integer(text);
  if (word) builder_.put_word(field, *word);
  return word.has_value();
}

std::optional<int64_t> TextValues::integer(std::string_view text) const {
  if (const auto plain = whole_text_as<int64_t>(text)) return plain;
  // Spreadsheets and data frames write 12 as 12.0.
  const size_t mark = find_mark(text);
  if (mark == std::string_view::npos || may_separate_thousands(text, mark) ||
      text.find_first_not_of('0', mark + 1) != std::string_view::npos) {
    return std::nullopt;
  }
  return whole_text_as<int64_t>(text.substr(0, mark));
}

std::optional<double> TextValues::real(std::string_view text) {
  const size_t at = find_mark(text);
  if (at == std::string_view::npos) return whole_text_as<double>(text);
  const char mark = text[at];
  const bool is_ambiguous = may_separate_thousands(text, at);
  if (is_ambiguous && mark != decimal_mark_) {
    const bool is_expected = decimal_mark_ == 0 && (mark == '.' || expects_commas_);
    if (!is_expected) return std::nullopt;
  }
  if (mark == ',') {
    scratch_ = text;
    scratch_[at] = '.';
    text = scratch_;
  }
  const std::optional<double> value = whole_text_as<double>(text);
  if (value && !is_ambiguous) decimal_mark_ = mark;
  return value;
}

std::optional<Timestamp> TextValues::time(std::string_view text) {
  constexpr size_t kYearDigits = 4;
  if (text.size() > kYearDigits && text[kYearDigits] == '-') return from_iso_8601(text);
  if (const auto count = integer(text)) return from_epoch(*count, spec_.epoch_unit);
  // A spreadsheet that writes 1.7E+12 has thrown the time away.
  if (text.find_first_of("eE") != std::string_view::npos) return std::nullopt;
  const std::optional<double> count = real(text);
  return count ? from_epoch(*count, spec_.epoch_unit) : std::nullopt;
}

}  // namespace streambox::ingress
