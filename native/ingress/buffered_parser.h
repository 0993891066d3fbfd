#pragma once

#include "ingress/parser.h"
#include "ingress/row_builder.h"

namespace streambox::ingress {

// The base of formats whose records vary in length. It copies what is fed before anything looks at
// it, since a peer can still write to its slot, and keeps a record that is cut until it is whole.
class BufferedParser : public Parser {
 public:
  // How far past the end of what parse() is given it may read. The first of those bytes is 0.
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
  // Takes the next record or other piece from the front of `rest`, which is not empty, and returns
  // its length, or 0 to wait for more. The length may reach into bytes that have yet to arrive,
  // which are then dropped. It must not wait once `rest` is over kMaxRecordBytes, or `at_end`.
  virtual size_t parse(std::string_view rest, bool at_end) = 0;

  // Throws std::runtime_error if the stream, which has now all been parsed, was not sound.
  virtual void check_end() {}

  // Names the record that is being parsed.
  virtual std::string place() const;
  // What to say of a bad record, whose problem may have a deeper cause.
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
      give_up(bad.what());
    } catch (const BadRecord& bad) {
      builder_.abandon_row();
      return reject(record, bad.what());
    }
    builder_.end_row();
    if (builder_.is_full()) flush();
  }

  void reject(std::string_view record, const std::string& problem);
  void reject_oversized(std::string_view record);
  // For what leaves no way to find the next record.
  [[noreturn]] void give_up(const std::string& problem);

  // Reads a length from the front of `rest`, and returns how many bytes it took, or 0 if it is cut.
  // Gives up on one so large that it shows the stream to be out of step.
  size_t read_length(std::string_view rest, size_t& length) {
    if (rest.empty() || static_cast<uint8_t>(rest[0]) >= 0x80) {
      return read_long_length(rest, length);
    }
    length = static_cast<uint8_t>(rest[0]);
    return 1;
  }

 private:
  size_t read_long_length(std::string_view rest, size_t& length);
  void drain(bool at_end, RecordSink& sink);
  void flush();

  RowBuilder builder_;
  std::string pending_;
  size_t bytes_to_drop_ = 0;
  // Only during drain().
  RecordSink* sink_ = nullptr;
};

}  // namespace streambox::ingress
