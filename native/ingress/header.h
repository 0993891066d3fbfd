#pragma once

#include <string>
#include <vector>

#include "ingress/cells.h"
#include "ingress/field_names.h"
#include "ingress/ingress_spec.h"

namespace streambox::ingress {

// Which column of delimited text holds each field.
struct Layout {
  char delimiter = 0;
  // The column of each field of the schema.
  std::vector<FieldBinding<size_t>> columns;
  // A record must have at least `width` cells. It may fill up to `max_cells`, if the header ends
  // with empty headings.
  size_t width = 0;
  size_t max_cells = 0;
  // Whether the header has spaces after its delimiters. If so, the spaces around a record's strings
  // are padding too, and are trimmed.
  bool is_padded = false;
};

// A row of delimited text, read as if it were the header.
struct Header {
  Layout layout;
  // The length of the row in bytes, without its last line break.
  size_t length = 0;
  // How many of the schema's fields have a heading in the row.
  size_t fields_named = 0;
  // Whether the row names the timestamp field and at least one other. Such a row is taken for the
  // header even if it has an error, and not for a title line above the header.
  bool is_certain = false;
  // Why no record can be read under this header. It is empty if the header is usable.
  std::string error;
  // A message that names the nullable fields with no column, if other columns are unused, which
  // suggests a misnamed column. It is empty otherwise.
  std::string mismatch;
};

// Matches headings to a schema. It borrows the spec, and is not thread-safe.
class HeaderReader {
 public:
  explicit HeaderReader(const IngressSpec& spec) : spec_(spec), names_(spec.schema) {}

  // Reads the row at the front of `text` with whichever delimiter makes it name the most fields.
  // Returns nothing if more text is needed to tell where the row ends. `at_end` says that no more
  // will follow.
  std::optional<Header> read(std::string_view text, std::string_view delimiters, bool at_end);

 private:
  Header match_cells(char delimiter);
  void find_errors(Header& header, std::string_view row);
  std::string unused_headings(const Layout& layout);

  const IngressSpec& spec_;
  const FieldNames names_;
  Cells cells_;
};

}  // namespace streambox::ingress
