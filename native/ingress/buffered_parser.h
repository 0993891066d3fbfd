#pragma once

#include "ingress/parser.h"
#include "ingress/row_builder.h"

namespace streambox::ingress {

// The base class for formats whose records vary in length. It copies the bytes that are fed before
// parsing them, since a sender can still write to shared memory, and it keeps an incomplete record
// until the rest arrives.
class BufferedParser : public Parser {
 public:
  // How many bytes parse() may read beyond the end of its argument. The first of those bytes is 0.
  static constexpr size_t kPaddingBytes = 64;

  BufferedParser(const IngressSpec& spec, std::string sender)
      : Parser(spec, std::move(sender)), builder_(spec) {}

  void feed(std::string_view bytes, RecordSink& sink) final;
  void finish(RecordSink& sink) final;

  std::optional<ResumePoint> resume_point() const override {
    if (bytes_to_drop_ > 0) return std::nullopt;
    return ResumePoint{pending_.size()};
  }

 protected:
  // Consumes the next record, or other item such as a line break, from the front of `rest`, which
  // is not empty. Returns the item's length, or 0 to wait for more bytes. The length may reach into
  // bytes that have yet to arrive, which are then dropped. It must not return 0 if `rest` is longer
  // than kMaxRecordBytes, or if `at_end` is set. `at_end` says that the stream ends with `rest`.
  virtual size_t parse(std::string_view rest, bool at_end) = 0;

  // Called once the whole stream has been parsed. Throws std::runtime_error if it was invalid.
  virtual void check_end() {}

  // Says where in the stream the current record is, for a message.
  virtual std::string location() const;
  // Returns the reason to report for a bad record. A subclass may add a deeper cause to `problem`.
  virtual std::string explain(std::string_view /*record*/, const std::string& problem) const {
    return problem;
  }

  RowBuilder& builder() { return builder_; }
  std::string_view pending() const { return pending_; }

  // Adds the row that `put_fields` builds, or rejects `record` if that throws BadRecord.
  template <typename PutFields>
  void add_row(std::string_view record, PutFields put_fields) {
    if (record.size() > kMaxRecordBytes) return reject_oversized(record);
    try {
      put_fields();
    } catch (const BadStream& bad) {
      builder_.abandon_row();
      fail_stream(bad.what());
    } catch (const BadRecord& bad) {
      builder_.abandon_row();
      return reject(record, bad.what());
    }
    builder_.end_row();
    if (builder_.is_full()) flush();
  }

  // These two report a bad record, which becomes a dead letter if the pipeline has those, and
  // otherwise makes them throw std::runtime_error.
  void reject(std::string_view record, const std::string& problem);
  void reject_oversized(std::string_view record);
  // Fails the whole stream, for a problem that leaves no way to find the next record.
  [[noreturn]] void fail_stream(const std::string& problem);

  // Reads a varint length from the front of `rest`. Returns the varint's size in bytes, or 0 if it
  // is incomplete. Fails the stream for a length so large that the parser must have lost its place.
  size_t read_length(std::string_view rest, size_t& length) {
    if (rest.empty() || static_cast<uint8_t>(rest[0]) >= 0x80) {
      return read_long_length(rest, length);
    }
    length = static_cast<uint8_t>(rest[0]);
    return 1;
  }

 private:
  size_t read_long_length(std::string_view rest, size_t& length);
  void parse_pending(bool at_end, RecordSink& sink);
  // Gives the rows that have been built to the sink.
  void flush();

  RowBuilder builder_;
  // The bytes that have been fed but not yet parsed.
  std::string pending_;
  // How many bytes that parse() has already consumed are still to arrive.
  size_t bytes_to_drop_ = 0;
  // The sink is valid only during parse_pending().
  RecordSink* sink_ = nullptr;
};

}  // namespace streambox::ingress
