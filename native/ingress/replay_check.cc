#include "ingress/replay_check.h"

namespace streambox::ingress {

// Reads at most one message of a replay, which must be exactly the input of a sender that has
// already finished. Returns true once the replay has ended and has matched that input.
bool ReplayCheck::read(Channel& channel) {
  const std::optional<Channel::Fragment> fragment = channel.peek();
  if (!fragment) return false;
  if (!fragment->ends_message) throw std::runtime_error("it sent a message of the wrong length");
  const Message message = Message::decode(fragment->bytes);
  if (message.kind == MessageKind::kData) parser_->feed(message.body, filter_.into(*this));
  channel.release();
  if (message.kind != MessageKind::kFinish) return false;
  parser_->finish(filter_.into(*this));
  filter_.finish();
  // The filter drops the records that the job has. If it is still dropping, the replay was too
  // short.
  if (filter_.is_dropping()) refuse();
  return true;
}

// The filter passes on only records that the job lacks, and a finished sender's input has none.
void ReplayCheck::on_rows(const PackedRows& /*rows*/) { refuse(); }

void ReplayCheck::on_bad_record(std::string_view /*record*/, std::string_view /*reason*/,
                                std::string_view /*sender*/) {
  refuse();
}

void ReplayCheck::refuse() const {
  throw WrongInput("a sender of this name has finished with " + std::to_string(records_taken_) +
                   " records, and this input is not just those. Send only what the job lacks, "
                   "under another --name");
}

}  // namespace streambox::ingress
