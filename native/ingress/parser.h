#pragma once

#include <memory>
#include <string>

#include "ingress/format.h"
#include "ingress/ingress_spec.h"
#include "source/record_sink.h"

namespace streambox::ingress {

// Turns one sender's stream of bytes, which may arrive in pieces that are cut anywhere, into packed
// rows. Not thread-safe.
class Parser {
 public:
  // A record longer than this is a bad record, and its dead letter holds only this much of it.
  static constexpr size_t kMaxRecordBytes = size_t{1} << 20;

  struct Counts {
    uint64_t rows = 0;
    uint64_t bad_records = 0;
    Timestamp max_timestamp = kMinTimestamp;
  };

  // The end of the last record, from where a new parser could take over the stream.
  struct ResumePoint {
    // How many bytes have been fed since the end of that record.
    size_t unparsed_bytes = 0;
    // What the new parser must be fed first, such as the header of delimited text.
    std::string preamble;
  };

  // `spec` is borrowed for the parser's life. `sender` is the name that dead letters give as their
  // origin.
  static std::unique_ptr<Parser> make(const IngressSpec& spec, Format format, std::string sender);

  Parser(const IngressSpec& spec, std::string sender) : spec_(spec), sender_(std::move(sender)) {}
  virtual ~Parser() = default;

  // feed() gives the sink every record that `bytes` completes, and finish() ends the stream. Both
  // throw std::runtime_error if the stream cannot be parsed any further, or for a bad record when
  // the pipeline has no dead letters.
  virtual void feed(std::string_view bytes, RecordSink& sink) = 0;
  virtual void finish(RecordSink& sink) = 0;

  // Whether complete lines are being held back until it is known if an open quote is closed.
  virtual bool holds_back_lines() const { return false; }

  // Returns nothing while there is no such point, as inside an oversized record that is being
  // skipped.
  virtual std::optional<ResumePoint> resume_point() const = 0;

  const Counts& counts() const { return counts_; }

 protected:
  const IngressSpec& spec() const { return spec_; }
  const std::vector<Field>& fields() const { return spec_.schema.fields; }

  void emit_rows(const PackedRows& rows, Timestamp max_timestamp, RecordSink& sink);
  void emit_bad_record(std::string_view record, const std::string& reason, RecordSink& sink);

 private:
  const IngressSpec& spec_;
  std::string sender_;
  Counts counts_;
};

}  // namespace streambox::ingress
