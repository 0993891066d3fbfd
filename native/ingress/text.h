#pragma once

#include <string>
#include <string_view>

// Helpers that classify and clean up text from a sender, which may hold any bytes.

namespace streambox::ingress {

bool is_utf8(std::string_view text);

// Formats text for an error message: in quotes, shortened, on one line, and as valid UTF-8.
std::string excerpt(std::string_view text);

// Normalises a name by lowering its ASCII letters and removing its spaces, underscores and hyphens.
std::string loose_name(std::string_view name);

// Compares without regard to ASCII case. `lower` must be in lower case.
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
