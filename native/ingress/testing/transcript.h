#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// A sink that records what it is given as lines of text: a row as "1|ann|null", and a bad record as
// "! REASON". It throws std::logic_error if a batch breaks the contract of PackedRows.
class Transcript final : public RecordSink {
 public:
  explicit Transcript(IngressSpec spec) : spec_(std::move(spec)) {}

  void on_rows(const PackedRows& rows) override;
  void on_bad_record(std::string_view record, std::string_view reason,
                     std::string_view sender) override;

  std::vector<std::string> lines;
  // The rows, end to end.
  std::string packed;
  std::vector<std::string> bad_records;
  std::string last_sender;

 private:
  std::string describe(size_t field, ByteReader& in) const;

  IngressSpec spec_;
};

// Returns a spec that has dead letters, and whose first field is the timestamp.
IngressSpec spec_of(std::vector<Field> fields);

// Parses a whole stream in chunks of `chunk_bytes`. A failure becomes the last line, as
// "!! MESSAGE".
Transcript transcribe(const IngressSpec& spec, Format format, std::string_view stream,
                      size_t chunk_bytes);

// Returns the transcript's lines for a stream. Throws std::logic_error if they depend on the size
// of the chunks.
std::vector<std::string> parse_every_way(const IngressSpec& spec, Format format,
                                         std::string_view stream);

}  // namespace streambox::ingress
