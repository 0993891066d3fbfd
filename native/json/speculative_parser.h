#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "json/json_schema.h"
#include "rows/text_batch.h"

namespace streambox {

// The text of a row of a TextBatch, without the white space around it. It is followed by a NUL,
// after which kJsonPaddingBytes can be read.
struct JsonRecord {
  std::string_view text;
  size_t row;
};

// Converts JSON records on the guess that they have the layout of a sample: the same keys, order,
// nesting and white space. Records that one program has written usually do.
//
// It walks the sample once. At each scalar, one loop over all the records compares the text since
// the previous scalar with the sample's, and converts each record's own value. A record that
// differs is dropped, and is left for a general parser. One that reaches the end is the sample with
// other scalars, so it is valid JSON and has the same fields, though no key was looked up.
//
// For one thread at a time; borrows the schema, the batch and the allocator.
class SpeculativeParser {
 public:
  // The batch's fields are the columns of the schema.
  SpeculativeParser(const JsonSchema& schema, TextBatch& batch, SlabAllocator& allocator);

  // Converts some of the records, and marks their rows in the batch. JsonConverter would convert
  // each of those to the same values, and must have converted the sample. The columns borrow the
  // records' text.
  void convert_like(const JsonRecord& sample, std::span<const JsonRecord> records);

 private:
  using Node = JsonSchema::Node;

  // How far a record has matched the sample.
  struct Cursor {
    const char* at;
    const JsonRecord* record;
  };

  // These pass over a part of the sample. The node is null for a value that no field describes.
  void walk_value(const Node* node, bool may_be_null);
  void walk_object(const Node* row);
  void walk_array(const Node* array);
  void walk_scalar(const Node* node, bool may_be_null);

  // Each of these moves the cursors past the literal, and then past a value for the node, which it
  // stores if the node is a column. It drops the cursors that do not match.
  void match_scalar(std::string_view literal, const Node& node, bool may_be_null);
  template <typename Integer>
  void match_integer(std::string_view literal, const Node& node, bool may_be_null);
  void match_real(std::string_view literal, const Node& node, bool may_be_null);
  void match_time(std::string_view literal, const Node& node, bool may_be_null);
  void match_boolean(std::string_view literal, const Node& node, bool may_be_null);
  void match_string(std::string_view literal, const Node& node, bool may_be_null);
  void match_null(std::string_view literal, const Node& node, bool may_be_null);
  template <typename Scan>
  void match(std::string_view literal, const Node* node, bool may_be_null, Scan scan);

  template <typename Scan>
  void advance(std::string_view literal, Scan scan);

  const JsonSchema& schema_;
  TextBatch& batch_;

  // The sample has been walked up to `sample_at_`, and the cursors have matched it up to
  // `matched_to_`.
  const char* sample_at_ = nullptr;
  const char* matched_to_ = nullptr;
  // Whether the sample has a key for each column.
  std::vector<bool> has_column_;

  // This holds the cursors, which are those of the records that still match.
  ScratchArena arena_;
  Cursor* const cursors_;
  size_t cursor_count_ = 0;
};

}  // namespace streambox
