#pragma once

#include "ingress/parser.h"
#include "ingress/replay_filter.h"
#include "transport/channel.h"

namespace streambox::ingress {

// Checks that a replay (input that is sent again) is exactly the input of a sender that has already
// finished, whose process may have died before it got the job's final receipt. No record of the
// replay reaches the job. It borrows the spec, and is not thread-safe.
class ReplayCheck final : private RecordSink {
 public:
  // `hello` and `replay` are what the new connection said of itself, and `taken` is what the job
  // took from the finished sender.
  ReplayCheck(const IngressSpec& spec, const Hello& hello, const Replay& replay,
              const InputProgress& taken)
      : records_taken_(taken.records),
        parser_(Parser::make(spec, hello.format, hello.name)),
        filter_(spec, replay, taken, /*has_same_name=*/true) {}

  // Reads at most one message. Returns true once the replay has ended and has matched the input.
  // Throws std::runtime_error if it differs.
  bool read(Channel& channel);

 private:
  // The filter passes on only records that the job lacks, so both of these refuse the replay.
  void on_rows(const PackedRows& rows) override;
  void on_bad_record(std::string_view record, std::string_view reason,
                     std::string_view sender) override;
  [[noreturn]] void refuse() const;

  const uint64_t records_taken_;
  const std::unique_ptr<Parser> parser_;
  ReplayFilter filter_;
};

}  // namespace streambox::ingress
