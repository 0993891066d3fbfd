#pragma once

#include <memory>
#include <string>

#include "ingress/format.h"
#include "ingress/ingress_spec.h"
#include "source/record_sink.h"

namespace streambox::ingress {

// Turns one sender's stream of bytes, cut anywhere, into packed rows. For one thread at a time.
class Parser {
 public:
  // A longer record is a bad one, and its dead letter holds only this much of it.
  static constexpr size_t kMaxRecordBytes = size_t{1} << 20;

  struct Tally {
    uint64_t rows = 0;
    uint64_t bad_records = 0;
    Timestamp latest = kMinTimestamp;
  };

  // The end of the last record, from where a new parser could take over the stream.
  struct ResumePoint {
    // What has been fed since.
    size_t unparsed_bytes = 0;
    // What the new parser must be fed first.
    std::string preamble;
  };

  // `spec` is borrowed for the parser's life.
  static std::unique_ptr<Parser> make(const IngressSpec& spec, Format format, std::string sender);

  Parser(const IngressSpec& spec, std::string sender) : spec_(spec), sender_(std::move(sender)) {}
  virtual ~Parser() = default;

  // Gives the sink every record that `bytes` completes. Both throw std::runtime_error if the stream
  // cannot be followed any further, or for a bad record when there are no dead letters.
  virtual void feed(std::string_view bytes, RecordSink& sink) = 0;
  virtual void finish(RecordSink& sink) = 0;

  // Whether whole lines are waiting to see if a quote is closed.
  virtual bool holds_back_lines() const { return false; }

  // Gives nothing while there is no such point, as in a record that is being passed over.
  virtual std::optional<ResumePoint> resume_point() const = 0;

  const Tally& tally() const { return tally_; }

 protected:
  const IngressSpec& spec() const { return spec_; }
  const std::vector<Field>& fields() const { return spec_.schema.fields; }

  void give(const PackedRows& rows, Timestamp latest, RecordSink& sink);
  void give_bad(std::string_view record, const std::string& reason, RecordSink& sink);

 private:
  const IngressSpec& spec_;
  std::string sender_;
  Tally tally_;
};

}  // namespace streambox::ingress
