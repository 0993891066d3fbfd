#include "ingress/text.h"

#include <simdjson.h>

#include <algorithm>

namespace streambox::ingress {
namespace {

char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
// Whether the byte is a UTF-8 continuation byte.
bool continues_character(char c) { return (c & 0xc0) == 0x80; }

}  // namespace

bool is_utf8(std::string_view text) {
  // simdjson works on blocks of 64 bytes, which costs more than a look at a short ASCII value.
  if (text.size() < 32 && std::ranges::all_of(text, is_ascii)) return true;
  return simdjson::validate_utf8(text);
}

// Formats text for an error message: in quotes, shortened, on one line, and as valid UTF-8.
std::string excerpt(std::string_view text) {
  constexpr size_t kMaxBytes = 80;
  constexpr std::string_view kHex = "0123456789abcdef";
  size_t size = std::min(text.size(), kMaxBytes);
  while (size > 0 && size < text.size() && continues_character(text[size])) --size;
  const std::string_view shown = text.substr(0, size);
  const bool is_valid = is_utf8(shown);
  std::string out = "'";
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && (is_valid || is_ascii(c))) {
      out += c;
    } else {
      out += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return out + (size < text.size() ? "...'" : "'");
}

std::string loose_name(std::string_view name) {
  std::string loose;
  for (const char c : name) {
    if (!is_blank(c) && c != '_' && c != '-') loose += lower_case(c);
  }
  return loose;
}

bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, lower_case);
}

}  // namespace streambox::ingress
