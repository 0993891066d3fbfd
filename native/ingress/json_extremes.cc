#include "ingress/json_extremes.h"

#include <algorithm>
#include <charconv>

#include "ingress/text.h"

namespace streambox::ingress {
namespace {

constexpr size_t kUnicodeEscapeBytes = 6;
constexpr unsigned kHighSurrogates = 0xd800;
constexpr unsigned kLowSurrogates = 0xdc00;

// Whether `text` starts with the escape of one of the 1,024 code units from `first` on.
bool starts_with_surrogate(std::string_view text, unsigned first) {
  if (text.size() < kUnicodeEscapeBytes || !text.starts_with("\\u")) return false;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + kUnicodeEscapeBytes, unit, 16);
  return unit >= first && unit < first + 1024;
}

// Appends the escape at the front of `rest` to `out`, or U+FFFF (kLoneSurrogateMark) if it is a
// lone surrogate. Returns its length in `rest`.
size_t copy_escape(std::string_view rest, std::string& out) {
  const bool is_high = starts_with_surrogate(rest, kHighSurrogates);
  const bool is_pair =
      is_high && starts_with_surrogate(rest.substr(kUnicodeEscapeBytes), kLowSurrogates);
  if (!is_pair && (is_high || starts_with_surrogate(rest, kLowSurrogates))) {
    out += kLoneSurrogateMark;
    return kUnicodeEscapeBytes;
  }
  const std::string_view escape = rest.substr(0, is_pair ? 2 * kUnicodeEscapeBytes : 2);
  out += escape;
  return escape.size();
}

template <typename Number>
bool overflows(std::string_view number) {
  Number value;
  const char* const end = number.data() + number.size();
  const auto [stop, error] = std::from_chars(number.data(), end, value);
  return stop == end && error == std::errc::result_out_of_range;
}

// Appends the number at the front of `rest` to `out`, in quotes if it overflows an int64_t or a
// double. Returns its length in `rest`.
size_t copy_number(std::string_view rest, std::string& out) {
  const std::string_view number = rest.substr(0, rest.find_first_not_of("+-.0123456789eE"));
  const char* const quote = overflows<int64_t>(number) || overflows<double>(number) ? "\"" : "";
  out.append(quote).append(number).append(quote);
  return number.size();
}

}  // namespace

// Rewrites the valid JSON that simdjson refuses: it quotes numbers that overflow, and replaces
// escapes of lone surrogates.
std::string with_extremes_replaced(std::string_view json) {
  std::string out;
  for (bool is_in_string = false; !json.empty();) {
    const char c = json.front();
    if (is_in_string && c == '\\') {
      json.remove_prefix(copy_escape(json, out));
    } else if (!is_in_string && (c == '-' || is_digit(c))) {
      json.remove_prefix(copy_number(json, out));
    } else {
      is_in_string ^= c == '"';
      out += c;
      json.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace streambox::ingress
