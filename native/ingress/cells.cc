#include "ingress/cells.h"

#include <algorithm>

#include "ingress/text.h"

namespace streambox::ingress {
namespace {

size_t skip_spaces(std::string_view text, size_t at) {
  while (at < text.size() && text[at] == ' ') ++at;
  return at;
}

// Reads the cell whose opening quote is at `open`. Returns where its closing quote is, or npos.
size_t read_quoted(std::string_view text, size_t open, Cells::Cell& cell) {
  cell.is_quoted = true;
  size_t close = text.find('"', open + 1);
  while (close != std::string_view::npos && text.substr(close + 1).starts_with('"')) {
    cell.has_doubled_quotes = true;
    close = text.find('"', close + 2);
  }
  cell.text = text.substr(open + 1, close - open - 1);
  return close;
}

}  // namespace

// Splits the CSV record at the front of `text` into cells. `at_end` says that no more text will
// follow, and kIncomplete means that more is needed. If a quoted cell spans lines and the record
// then turns out malformed or has text beyond `max_cells` cells, the opening quote is taken to be a
// stray one.
Cells::Outcome Cells::split(std::string_view text, char delimiter, bool at_end, size_t max_cells) {
  const auto ends_cell = [delimiter](char c) { return c == delimiter || is_line_break(c); };
  cells_.clear();
  bool spans_lines = false;
  for (size_t at = 0;; ++at) {
    Cell& cell = cells_.emplace_back();
    const size_t first = skip_spaces(text, at);
    if (first < text.size() && text[first] == '"') {
      const size_t close = read_quoted(text, first, cell);
      if (close == std::string_view::npos) {
        return at_end ? Outcome::kUnclosedQuote : Outcome::kIncomplete;
      }
      spans_lines = spans_lines || std::ranges::any_of(cell.text, is_line_break);
      at = skip_spaces(text, close + 1);
      if (at < text.size() && !ends_cell(text[at])) {
        return spans_lines ? Outcome::kUnclosedQuote : Outcome::kTextAfterQuote;
      }
    } else {
      const size_t start = at;
      while (at < text.size() && !ends_cell(text[at])) ++at;
      cell.text = {text.data() + start, at - start};
    }
    if (spans_lines && cells_.size() > max_cells && !cell.text.empty()) {
      return Outcome::kUnclosedQuote;
    }
    if (at == text.size() && !at_end) return Outcome::kIncomplete;
    if (at == text.size() || text[at] != delimiter) {
      length_ = at;
      return Outcome::kSplit;
    }
  }
}

Cells::Outcome Cells::split_unquoted(std::string_view line, char delimiter) {
  cells_.clear();
  length_ = line.size();
  for (auto start = line.begin();;) {
    const auto end = std::find(start, line.end(), delimiter);
    cells_.push_back({.text = {start, end}});
    if (end == line.end()) return Outcome::kSplit;
    start = end + 1;
  }
}

size_t Cells::filled_size() const {
  size_t size = cells_.size();
  while (size > 0 && trimmed(cells_[size - 1].text).empty()) --size;
  return size;
}

std::string_view Cells::unescape_quotes(std::string_view text) {
  unescaped_.clear();
  for (size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) unescaped_ += text[at];
  return unescaped_;
}

}  // namespace streambox::ingress
