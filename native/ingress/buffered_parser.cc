#include "ingress/buffered_parser.h"

namespace streambox::ingress {

void BufferedParser::feed(std::string_view bytes, RecordSink& sink) {
  const size_t dropped = std::min(bytes_to_drop_, bytes.size());
  bytes_to_drop_ -= dropped;
  pending_ += bytes.substr(dropped);
  drain(false, sink);
}

void BufferedParser::finish(RecordSink& sink) {
  drain(true, sink);
  if (bytes_to_drop_ > 0) {
    throw std::runtime_error("the stream ends inside record " +
                             std::to_string(tally().rows + tally().bad_records) +
                             ", whose length may be wrong and have hidden other records");
  }
  check_end();
}

void BufferedParser::drain(bool at_end, RecordSink& sink) {
  sink_ = &sink;
  const size_t size = pending_.size();
  pending_.append(kPaddingBytes, '\0');
  size_t used = 0;
  while (used < size) {
    const size_t taken = parse({pending_.data() + used, size - used}, at_end);
    if (taken == 0) break;
    used += taken;
  }
  if (used > size) bytes_to_drop_ = used - size;
  pending_.resize(size);
  pending_.erase(0, used);
  flush();
}

void BufferedParser::flush() {
  give(builder_.rows(), builder_.latest(), *sink_);
  builder_.clear();
}

std::string BufferedParser::place() const {
  return "record " + std::to_string(tally().rows + tally().bad_records + builder_.count() + 1);
}

void BufferedParser::reject(std::string_view record, const std::string& problem) {
  flush();
  give_bad(record, place() + ": " + explain(record, problem), *sink_);
}

void BufferedParser::reject_oversized(std::string_view record) {
  static_assert(kMaxRecordBytes == 1 << 20);
  flush();
  give_bad(record, place() + ": the record is over the limit of 1 MiB", *sink_);
}

void BufferedParser::give_up(const std::string& problem) {
  flush();
  throw std::runtime_error(place() + ": " + problem);
}

size_t BufferedParser::read_long_length(std::string_view rest, size_t& length) {
  constexpr size_t kMaxVarintBytes = 5;
  constexpr size_t kMaxBelievable = size_t{1} << 30;
  const std::string_view head = rest.substr(0, kMaxVarintBytes);
  if (std::ranges::any_of(head, [](uint8_t byte) { return byte < 0x80; })) {
    ByteReader in(head);
    length = in.varint();
    if (length <= kMaxBelievable) return in.since(head).size();
  } else if (head.size() < kMaxVarintBytes) {
    return 0;
  }
  give_up("a length is over 1 GiB, so the stream is out of step or in another format");
}

}  // namespace streambox::ingress
