#include "json/json_batch.h"

#include <algorithm>
#include <new>

#include "json/json_tokens.h"

namespace streambox {
namespace {

// Jackson refuses documents that are nested more than 1,000 deep, and numbers of more than 1,000
// digits. The engine's limits are lower.
constexpr size_t kMaxJsonDepth = 256;
constexpr size_t kLongNumberBytes = 500;

// A sample is parsed alone and then walked, which fewer records than this would not repay.
constexpr size_t kMinRecordsToSpeculate = 16;
// Speculation pays if at least one in `kMaxTriesPerMatch` records has the sample's layout, so each
// sample is first tried on a few records. It is given up for the batch after a few poor samples.
constexpr size_t kTrialRecords = 24;
constexpr size_t kMaxTriesPerMatch = 8;
constexpr size_t kMaxPoorSamples = 2;

bool is_json_space(char byte) {
  return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

std::string_view without_json_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

// A number that is too long for Jackson covers one of the ranges that this tests.
bool may_have_long_number(std::string_view text) {
  for (; text.size() >= kLongNumberBytes; text.remove_prefix(kLongNumberBytes)) {
    const std::string_view range = text.substr(0, kLongNumberBytes);
    if (range.find_first_not_of("0123456789.eE+-") == std::string_view::npos) return true;
  }
  return false;
}

// A parser's buffers have a fixed size, and would cost a short task more than its parsing does. So
// each thread keeps one, which holds nothing from one batch to the next.
simdjson::dom::parser& parser_of_this_thread() {
  thread_local simdjson::dom::parser parser;
  if (parser.capacity() == 0 &&
      parser.allocate(JsonBatch::kMaxTextBytes, kMaxJsonDepth) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
#ifdef SIMDJSON_THREADS_ENABLED
  parser.threaded = false;
#endif
  return parser;
}

}  // namespace

JsonBatch::JsonBatch(const JsonSchema& schema, SlabAllocator& allocator)
    : batch_(schema.columns(), allocator),
      converter_(schema, batch_.fields()),
      speculative_parser_(schema, batch_, allocator),
      arena_(allocator),
      text_(arena_.allocate<char>(kMaxTextBytes + kJsonPaddingBytes)),
      records_(arena_.allocate<JsonRecord>(kMaxBatchRows)) {}

void JsonBatch::add(std::string_view record, Timestamp timestamp, const BatchSink& sink) {
  if (batch_.is_full() || text_bytes_ + record.size() >= kMaxTextBytes) flush(sink);
  const std::string_view text = without_json_space(record);
  if (text.starts_with('{') && text.ends_with('}') && record.size() < kMaxTextBytes &&
      !may_have_long_number(text)) {
    char* const copy = text_ + text_bytes_;
    records_[record_count_++] = {{copy, text.size()}, batch_.size()};
    copy[text.copy(copy, text.size())] = '\0';
    text_bytes_ += text.size() + 1;
  }
  batch_.add(record, timestamp);
}

void JsonBatch::convert(const JsonRecord& record, simdjson::dom::element parsed) {
  if (converter_.convert(parsed, record.row)) batch_.mark_converted(record.row);
}

void JsonBatch::parse_alone(const JsonRecord& record, simdjson::dom::parser& parser) {
  simdjson::dom::element parsed;
  if (parser.parse(record.text.data(), record.text.size(), /*realloc_if_needed=*/false)
          .get(parsed) == simdjson::SUCCESS) {
    convert(record, parsed);
  }
}

// Parses the records as one stream, which spreads simdjson's first pass over many short records. It
// stops at an error, or at a document that is not exactly one record. Returns how many records it
// has parsed.
size_t JsonBatch::parse_together(std::span<const JsonRecord> records,
                                 simdjson::dom::parser& parser) {
  if (records.empty()) return 0;
  char* const lines = batch_.fields().arena().allocate_text(text_bytes_ + kJsonPaddingBytes);
  size_t size = 0;
  for (const JsonRecord& record : records) {
    size += record.text.copy(lines + size, record.text.size());
    lines[size++] = '\n';
  }
  std::fill_n(lines + size, kJsonPaddingBytes, ' ');

  simdjson::dom::document_stream stream;
  if (parser.parse_many(lines, size, kMaxTextBytes).get(stream) != simdjson::SUCCESS) return 0;
  size_t count = 0;
  size_t offset = 0;
  for (auto document = stream.begin(); count < records.size() && document != stream.end();
       ++document) {
    const JsonRecord& record = records[count];
    simdjson::dom::element parsed;
    if ((*document).get(parsed) != simdjson::SUCCESS || document.current_index() != offset ||
        document.source().size() != record.text.size()) {
      break;
    }
    convert(record, parsed);
    offset += record.text.size() + 1;
    ++count;
  }
  return count;
}

// Takes the first record as a sample, converts those that have its layout, and repeats with the
// rest. Returns the records that have yet to be parsed.
std::span<JsonRecord> JsonBatch::speculate(std::span<JsonRecord> records,
                                           simdjson::dom::parser& parser) {
  const auto is_converted = [this](const JsonRecord& record) {
    return batch_.is_converted(record.row);
  };
  for (size_t poor = 0; poor < kMaxPoorSamples && records.size() >= kMinRecordsToSpeculate;) {
    const JsonRecord sample = records.front();
    records = records.subspan(1);
    const std::span<JsonRecord> trial = records.first(std::min(records.size(), kTrialRecords));
    parse_alone(sample, parser);
    if (is_converted(sample)) speculative_parser_.convert_like(sample, trial);
    const size_t matches = std::ranges::count_if(trial, is_converted);
    if (matches * kMaxTriesPerMatch < trial.size()) {
      ++poor;
    } else {
      speculative_parser_.convert_like(sample, records.subspan(trial.size()));
    }
    records = {records.begin(), std::remove_if(records.begin(), records.end(), is_converted)};
  }
  return records;
}

void JsonBatch::flush(const BatchSink& sink) {
  if (batch_.size() == 0) return;
  batch_.fields().reset(batch_.size());
  std::fill_n(text_ + text_bytes_, kJsonPaddingBytes, '\0');
  simdjson::dom::parser& parser = parser_of_this_thread();
  const std::span<const JsonRecord> rest = speculate({records_, record_count_}, parser);
  for (const JsonRecord& record : rest.subspan(parse_together(rest, parser))) {
    parse_alone(record, parser);
  }
  sink(batch_);
  batch_.clear();
  text_bytes_ = record_count_ = 0;
}

}  // namespace streambox
