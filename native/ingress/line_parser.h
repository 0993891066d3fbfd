#pragma once

#include "ingress/buffered_parser.h"

namespace streambox::ingress {

// The base class for text formats. It deals with byte order marks, the three kinds of line break,
// blank lines, line numbers and oversized lines.
class LineParser : public BufferedParser {
 public:
  using BufferedParser::BufferedParser;

  // Whether complete lines are still unparsed, as they are while a quoted value is open.
  bool holds_back_lines() const final {
    return pending().find_first_of("\r\n") != std::string_view::npos;
  }

  std::optional<ResumePoint> resume_point() const override {
    return is_in_oversized_line_ ? std::nullopt : BufferedParser::resume_point();
  }

 protected:
  // Consumes the record that starts with `line`, which is a complete, non-blank line at the front
  // of `rest`. Returns the record's length without its last line break, or 0 to wait for more
  // lines. `at_end` says that the stream ends with `rest`.
  virtual size_t parse_record(std::string_view line, std::string_view rest, bool at_end) = 0;

  std::string location() const final { return "line " + std::to_string(line_number_); }
  // Returns the error message for text that is not UTF-8.
  static std::string not_utf8(std::string_view text);

 private:
  size_t parse(std::string_view rest, bool at_end) final;
  std::string explain(std::string_view record, const std::string& problem) const final;

  size_t line_length(std::string_view rest);
  void count_lines(std::string_view text);

  uint64_t line_number_ = 1;
  bool follows_carriage_return_ = false;
  bool is_in_oversized_line_ = false;
  // How many bytes of the incomplete last line have already been searched for a line break.
  size_t searched_bytes_ = 0;
};

}  // namespace streambox::ingress
