#pragma once

#include <simdjson.h>

#include "json/json_converter.h"
#include "json/speculative_parser.h"
#include "rows/text_batch.h"

namespace streambox {

// Gathers JSON records, parses them together, and presents them as a TextBatch. It speculates that
// they share a few layouts, and gives those that do not to simdjson. For one thread at a time;
// borrows the schema and the allocator.
class JsonBatch {
 public:
  // The most text that is parsed at once, which bounds the parser's own memory. No longer record is
  // converted, so none can have a key that exceeds Jackson's limit of 50,000 characters.
  static constexpr size_t kMaxTextBytes = size_t{48} << 10;

  JsonBatch(const JsonSchema& schema, SlabAllocator& allocator);

  // Sets the span of the records that follow, and borrows it. The batch must be empty.
  void start_span(const Span& span) { batch_.start_span(span); }

  // Adds a record, which is borrowed until the batch is flushed. A full batch is flushed first.
  void add(std::string_view record, Timestamp timestamp, const BatchSink& sink);

  // Gives any records to the sink, and empties the batch.
  void flush(const BatchSink& sink);

 private:
  void convert(const JsonRecord& record, simdjson::dom::element parsed);
  void parse_alone(const JsonRecord& record, simdjson::dom::parser& parser);
  size_t parse_together(std::span<const JsonRecord> records, simdjson::dom::parser& parser);
  std::span<JsonRecord> speculate(std::span<JsonRecord> records, simdjson::dom::parser& parser);

  TextBatch batch_;
  JsonConverter converter_;
  SpeculativeParser speculative_parser_;

  // This holds the two arrays below.
  ScratchArena arena_;
  // Copies of the records that may be objects, each followed by a NUL. The parsers read past the
  // end of a record, which they could not do in its bundle.
  char* const text_;
  size_t text_bytes_ = 0;
  JsonRecord* const records_;
  size_t record_count_ = 0;
};

}  // namespace streambox
