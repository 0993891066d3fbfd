#pragma once

#include <mutex>

#include "ingress/parser.h"
#include "ingress/protocol.h"
#include "ingress/replay_filter.h"
#include "ingress/slot_position.h"
#include "log/job_log.h"
#include "source/source.h"
#include "transport/channel.h"

namespace streambox::ingress {

// The job's state for one sender, which is one split of the source. It outlasts a connection that
// is lost, so that the sender can come back and resume.
//
// Threading: read(), watch() and snapshot_position() are for the slot's reader, which is one thread
// at a time. The acceptor's thread, or any other, may call the other methods meanwhile.
class SenderSlot {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // A slot is kLost during the grace period, the time that a disconnected sender has to come back
  // in. It is kClosed once the sender has finished or has failed the job.
  enum class State { kEmpty, kConnected, kLost, kClosed };

  struct Status {
    State state = State::kEmpty;
    std::string name;
    // When the grace period ends. It has a meaning only in the state kLost.
    Time grace_deadline;
    // What the job took over connections that have ended, including those before it was restored.
    Receipt taken;
    // The count and the hashes of the records taken, with which a replay (input that is sent again)
    // is compared.
    InputProgress input;
    bool has_finished = false;
    // Whether the slot was restored from a snapshot.
    bool is_restored = false;
  };

  // Takes a channel that the slot has finished with, and a last message to send on it, which may be
  // empty.
  using CloseConnection = std::function<void(std::unique_ptr<Channel>, std::string final_message)>;

  // Borrows the spec and the log. The sender slot must outlive every channel that it has had.
  SenderSlot(const IngressSpec& spec, uint32_t index, CloseConnection close_connection,
             const LogSink& log)
      : spec_(spec), index_(index), close_connection_(std::move(close_connection)), log_(log) {}

  // These six implement the methods of Source for one split. commit() says that the last position
  // returned by snapshot_position() is now in a durable checkpoint.
  Source::ReadResult read(size_t max_bytes, RecordSink& sink);
  void watch(std::function<void()> on_readable);
  SlotPosition snapshot_position();
  void commit();
  void begin_drain();
  void restore(const SlotPosition& position);

  Status status() const;
  // admit() and expire_grace_period() need a slot that is empty or lost. Only they move a slot out
  // of those states, so the acceptor can check the state first without holding the lock. A replay
  // that may be the same input as one of `others` will be refused when it is read.
  void admit(std::unique_ptr<Channel> channel, const Hello& hello, std::vector<OtherInput> others);
  void expire_grace_period();
  // Sends a finished sender its receipt, which has the counts of what the job took. It does so now
  // or as soon as the job is sure to keep those records.
  void send_receipt(std::unique_ptr<Channel> channel);

  // The message that read() throws, or an empty string if the slot has not failed.
  std::string failure() const;
  // Tells the sender, if one is connected, why the job is ending, and closes its connection. The
  // slot's reader must have stopped, or be the caller. If `may_restart` is set, a sender that can
  // replay is told that the job may come back, unless the job is being drained.
  void disconnect(std::string_view reason, bool may_restart);

 private:
  // The result of reading one message: reading may go on, must pause at a watermark, or has nothing
  // left to read.
  enum class ReadOutcome { kMore, kWatermark, kCaughtUp };
  // How far the records before the sender's last Mark (a request for an acknowledgement) or Finish
  // message have got towards a checkpoint.
  enum class Durability { kRead, kSnapshotted, kDurable };

  // Takes over the connection that the acceptor has admitted. Returns false if there is none.
  bool adopt_channel();
  std::optional<Channel::Fragment> peek_or_handle_loss();
  ReadOutcome read_message(size_t& bytes_read, RecordSink& sink);
  // Handles the sender's Finish message, which ends the split.
  ReadOutcome finish(RecordSink& sink);
  void on_mark();
  void acknowledge_if_durable();
  void on_connection_lost(const std::string& cause);
  void refuse_sender(const std::string& reason);
  void end_connection();
  RecordSink& filtered(RecordSink& sink) { return filter_ ? filter_->into(sink) : sink; }
  Durability durability_of_new_records() const;
  void advance_watermark(Timestamp announced);
  // The status, including the records read from the current connection. The caller holds the lock.
  Status current_status() const;
  // The message that tells a sender how much of its input a drained job took. The caller holds the
  // lock.
  std::string drain_message() const;
  // The sender's name, or else its number, for use in messages. The caller holds the lock.
  std::string label() const;
  // Calls the callback that watch() was given, if it has not been called yet.
  void notify();

  const IngressSpec& spec_;
  const uint32_t index_;
  const CloseConnection close_connection_;
  const LogSink& log_;

  // Guards the members from here down to on_readable_.
  mutable std::mutex mutex_;
  Status status_;
  // The channel of a sender that the acceptor has admitted and the reader has not yet adopted.
  std::unique_ptr<Channel> admitted_channel_;
  // The first message of the latest sender to be admitted.
  Hello hello_;
  std::vector<OtherInput> other_inputs_;
  // The status from before the current sender was admitted. It is put back if that sender is
  // refused.
  Status previous_status_;
  // The channel of a sender that has finished, and waits for its receipt.
  std::unique_ptr<Channel> finished_channel_;
  Durability durability_ = Durability::kDurable;
  // How many records of the input are covered by the last snapshot, and by the last checkpoint.
  uint64_t snapshotted_records_ = 0;
  uint64_t checkpointed_records_ = 0;
  bool is_draining_ = false;
  std::string cause_of_loss_;
  std::string failure_;
  std::function<void()> on_readable_;

  // Only the slot's reader uses the remaining members.
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Parser> parser_;
  // The filter drops the records that the job already has. It is null unless the sender can replay
  // its input.
  std::unique_ptr<ReplayFilter> filter_;
  // The answer to a Mark message, held back until the records before that message are durable.
  std::optional<Acknowledgement> acknowledgement_;
  Timestamp watermark_ = kMinTimestamp;
  // The highest watermark that the sender has sent or its rows imply. It becomes watermark_ only
  // when the parser is not holding back earlier records.
  Timestamp announced_watermark_ = kMinTimestamp;
};

}  // namespace streambox::ingress
