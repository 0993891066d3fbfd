#pragma once

#include "ingress/parser.h"

namespace streambox::ingress {

// A sink that writes down what it is given: a row as "1|ann|null", a bad record as "! REASON". It
// throws std::logic_error if rows break a promise of PackedRows.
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

// Its first field is the timestamp, and it has dead letters.
IngressSpec spec_of(std::vector<Field> fields);

// Feeds a whole stream in pieces of `piece_bytes`. A failure ends the lines, as "!! MESSAGE".
Transcript transcribe(const IngressSpec& spec, Format format, std::string_view stream,
                      size_t piece_bytes);

// The lines of a stream. Throws std::logic_error unless they are the same however it is cut.
std::vector<std::string> parse_every_way(const IngressSpec& spec, Format format,
                                         std::string_view stream);

}  // namespace streambox::ingress
