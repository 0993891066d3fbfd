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

// The place of one sender in a job, which outlasts a connection that is lost. read() and watch()
// are for its reader, one thread at a time. The usher's thread may call the others meanwhile.
class SenderSlot {
 public:
  using Time = std::chrono::steady_clock::time_point;

  enum class State { kEmpty, kTaken, kLost, kClosed };

  struct Occupancy {
    State state = State::kEmpty;
    std::string name;
    // While it is kLost.
    Time grace_ends;
    // By connections that have ended, and before the job was restored.
    Receipt taken;
    InputProgress input;
    bool has_finished = false;
    // A snapshot had it.
    bool is_restored = false;
  };

  // Takes a channel that the sender slot is done with, and what to say on it, which may be nothing.
  using Dismiss = std::function<void(std::unique_ptr<Channel>, std::string last_word)>;

  // Borrows the spec and the log. The sender slot must outlive every channel that it has had.
  SenderSlot(const IngressSpec& spec, uint32_t index, Dismiss dismiss, const LogSink& log)
      : spec_(spec), index_(index), dismiss_(std::move(dismiss)), log_(log) {}

  // As in Ingress.
  Source::ReadResult read(size_t max_bytes, RecordSink& sink);
  void watch(std::function<void()> on_news);
  SlotPosition snapshot_position();
  void commit();
  void begin_drain();
  void restore(const SlotPosition& position);

  Occupancy occupancy() const;
  // Both need a sender slot that is empty or lost, which only they can change. A replay that may be
  // one of `others` will be refused.
  void admit(std::unique_ptr<Channel> channel, const Hello& hello, std::vector<OtherInput> others);
  void end_grace();
  // For a sender that has finished: gives it its receipt, once the job is sure to keep its records.
  void give_receipt(std::unique_ptr<Channel> channel);

  // Why read() throws, or nothing.
  std::string failure() const;
  // Once the reader has stopped: dismisses the sender, if there is one.
  void vacate(std::string_view reason, bool may_restart);

 private:
  enum class Step { kMore, kWatermark, kCaughtUp };
  // How near all that came before the sender's last Mark or Finish is to being in a checkpoint.
  enum class Durability { kTaken, kFrozen, kSafe };

  bool take_up_channel();
  std::optional<Channel::Fragment> peek();
  Step read_message(size_t& bytes_read, RecordSink& sink);
  Step finish(RecordSink& sink);
  void note_mark();
  void acknowledge_if_safe();
  void lose(const std::string& cause);
  void turn_away(const std::string& reason);
  void end_connection();
  RecordSink& filtered(RecordSink& sink) { return filter_ ? filter_->into(sink) : sink; }
  Durability durability_of_new_records() const;
  void advance(Timestamp promise);
  // The occupancy, with what the connection has given so far. The lock is held.
  Occupancy current_occupancy() const;
  // Tells a sender how much of its input a drained job has. The lock is held.
  std::string account_of_drain() const;
  // What messages call the sender. The lock is held.
  std::string label() const;
  void notify();

  const IngressSpec& spec_;
  const uint32_t index_;
  const Dismiss dismiss_;
  const LogSink& log_;

  mutable std::mutex mutex_;
  Occupancy occupancy_;
  // Admitted, and not yet taken up by the reader.
  std::unique_ptr<Channel> arrival_;
  Hello hello_;
  std::vector<OtherInput> others_;
  // As it was before that sender was admitted.
  Occupancy previous_;
  // Of a sender that has finished, and waits for its receipt.
  std::unique_ptr<Channel> departure_;
  Durability durability_ = Durability::kSafe;
  // How many records of the input the last snapshot has, and the last checkpoint.
  uint64_t frozen_records_ = 0;
  uint64_t checkpointed_records_ = 0;
  bool is_draining_ = false;
  std::string cause_of_loss_;
  std::string failure_;
  std::function<void()> on_news_;

  // The reader's alone.
  std::unique_ptr<Channel> channel_;
  std::unique_ptr<Parser> parser_;
  // Null unless the sender replays.
  std::unique_ptr<ReplayFilter> filter_;
  // The answer to a Mark, until it is safe to send.
  std::optional<Acknowledgement> acknowledgement_;
  Timestamp watermark_ = kMinTimestamp;
  // Given, but perhaps waiting for records that the parser is holding back.
  Timestamp promised_ = kMinTimestamp;
};

}  // namespace streambox::ingress
