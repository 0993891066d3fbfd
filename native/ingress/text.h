#pragma once

#include <string>
#include <string_view>

// Small tests and repairs of text that came from outside.

namespace streambox::ingress {

bool is_utf8(std::string_view text);

// In quotes, cut short and made valid UTF-8 on one line, to go in a message.
std::string excerpt(std::string_view text);

// What is left of a name without its ASCII case, spaces, underscores and hyphens.
std::string loose_name(std::string_view name);

// `lower` is in lower case.
bool equals_in_any_case(std::string_view text, std::string_view lower);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace streambox::ingress
