#include "ingress/buffered_parser.h"

namespace streambox::ingress {

void BufferedParser::feed(std::string_view bytes, RecordSink& sink) {
  const size_t dropped = std::min(bytes_to_drop_, bytes.size());
  bytes_to_drop_ -= dropped;
  pending_ += bytes.substr(dropped);
  parse_pending(/*at_end=*/false, sink);
}

void BufferedParser::finish(RecordSink& sink) {
  parse_pending(/*at_end=*/true, sink);
  if (bytes_to_drop_ > 0) {
    throw std::runtime_error("the stream ends inside record " +
                             std::to_string(counts().rows + counts().bad_records) +
                             ", whose length may be wrong and have hidden other records");
  }
  check_end();
}

// Parses and removes the complete records in the buffer. `at_end` says that the stream has ended.
void BufferedParser::parse_pending(bool at_end, RecordSink& sink) {
  sink_ = &sink;
  const size_t size = pending_.size();
  // The padding lets parse() read beyond the end of its input, as vectorised code does.
  pending_.append(kPaddingBytes, '\0');
  size_t used = 0;
  while (used < size) {
    const size_t taken = parse({pending_.data() + used, size - used}, at_end);
    if (taken == 0) break;
    used += taken;
  }
  // parse() may skip an oversized record whose end has yet to arrive.
  if (used > size) bytes_to_drop_ = used - size;
  pending_.resize(size);
  pending_.erase(0, used);
  flush();
}

void BufferedParser::flush() {
  emit_rows(builder_.rows(), builder_.max_timestamp(), *sink_);
  builder_.clear();
}

std::string BufferedParser::location() const {
  return "record " + std::to_string(counts().rows + counts().bad_records + builder_.count() + 1);
}

void BufferedParser::reject(std::string_view record, const std::string& problem) {
  flush();
  emit_bad_record(record, location() + ": " + explain(record, problem), *sink_);
}

void BufferedParser::reject_oversized(std::string_view record) {
  static_assert(kMaxRecordBytes == 1 << 20);
  flush();
  emit_bad_record(record, location() + ": the record is over the limit of 1 MiB", *sink_);
}

void BufferedParser::fail_stream(const std::string& problem) {
  flush();
  throw std::runtime_error(location() + ": " + problem);
}

// Reads a varint length that may have several bytes. Returns the varint's size in bytes, or 0 if it
// is incomplete.
size_t BufferedParser::read_long_length(std::string_view rest, size_t& length) {
  constexpr size_t kMaxVarintBytes = 5;
  constexpr size_t kMaxPlausibleLength = size_t{1} << 30;
  const std::string_view head = rest.substr(0, kMaxVarintBytes);
  if (std::ranges::any_of(head, [](uint8_t byte) { return byte < 0x80; })) {
    ByteReader in(head);
    length = in.varint();
    if (length <= kMaxPlausibleLength) return in.since(head).size();
  } else if (head.size() < kMaxVarintBytes) {
    return 0;
  }
  fail_stream("a length is over 1 GiB, so the stream is out of step or in another format");
}

}  // namespace streambox::ingress
