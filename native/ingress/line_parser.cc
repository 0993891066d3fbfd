#include "ingress/line_parser.h"

#include <cstring>
#include <utility>

#include "ingress/text.h"

namespace streambox::ingress {

size_t LineParser::parse(std::string_view rest, bool at_end) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (is_line_break(rest.front())) {
    count_lines(rest.substr(0, 1));
    is_in_oversized_line_ = false;
    return 1;
  }
  follows_carriage_return_ = false;
  const std::string_view line = rest.substr(0, line_length(rest));
  if (is_in_oversized_line_) return line.size();
  if (line.size() == rest.size() && !at_end && line.size() <= kMostRecordBytes) {
    searched_ = line.size();
    return 0;
  }
  if (line_ == 1) check_encoding(line);
  if (line.size() > kMostRecordBytes) {
    reject_oversized(line);
    is_in_oversized_line_ = true;
    return line.size();
  }
  // On any line, since files get joined end to end.
  if (line.starts_with(kByteOrderMark)) return kByteOrderMark.size();
  if (trimmed(line).empty()) return line.size();
  const size_t taken = parse_record(line, rest, at_end);
  if (taken > line.size()) count_lines(rest.substr(line.size(), taken - line.size()));
  return taken;
}

void LineParser::check_encoding(std::string_view start) {
  if (start.starts_with("\x1f\x8b") || start.starts_with("PK\3\4")) {
    give_up("this is a compressed file or a workbook; send plain UTF-8 text");
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") ||
      start.substr(0, 2).find('\0') != std::string_view::npos) {
    give_up("this is UTF-16, UTF-32 or not text at all; save it as UTF-8");
  }
}

size_t LineParser::line_length(std::string_view rest) {
  // strcspn is vectorised. It also stops at a zero, such as the one after `rest`.
  size_t length = std::exchange(searched_, 0);
  for (;; ++length) {
    length += std::strcspn(rest.data() + length, "\r\n");
    if (length == rest.size() || rest[length] != '\0') return length;
  }
}

void LineParser::count_lines(std::string_view text) {
  for (const char c : text) {
    if (c == '\r' || (c == '\n' && !follows_carriage_return_)) ++line_;
    follows_carriage_return_ = c == '\r';
  }
}

}  // namespace streambox::ingress
