#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <thread>

#include "ingress/replay_check.h"
#include "ingress/sender_slot.h"

namespace streambox::ingress {

// Performs the handshake with each new connection, assigns its sender to a sender slot, and
// destroys the channels of connections that are over. It also ends each grace period, which is the
// time that a lost sender has to reconnect. It does all that on a thread of its own, so that a
// sender gets an answer even while back pressure keeps the job from reading. Thread-safe.
class Acceptor {
 public:
  // Borrows all three arguments, which must outlive the acceptor.
  Acceptor(const IngressSpec& spec, std::deque<SenderSlot>& slots, const LogSink& log)
      : spec_(spec), slots_(slots), log_(log) {}
  ~Acceptor();

  // Starts the thread. Every sender slot must have been made and restored by now.
  void start();
  // Stops assigning sender slots, and returns once the thread has ended.
  void stop();

  // Queues a new connection for its handshake. Called on the transport's thread.
  void accept(std::unique_ptr<Channel> channel);
  // Sends `final_message` unless it is empty, and closes the channel.
  void close_connection(std::unique_ptr<Channel> channel, std::string_view final_message);

 private:
  using Time = SenderSlot::Time;

  // A connection that has not been given a sender slot.
  struct PendingConnection {
    std::unique_ptr<Channel> channel;
    Time arrived;
    // The sender's first message, once it has arrived.
    std::optional<Hello> hello;
    // These two are set while the connection replays (sends again) the input of a sender that has
    // finished. No task reads a finished sender slot, so the acceptor itself compares that replay
    // with what the job took.
    SenderSlot* finished_slot = nullptr;
    std::unique_ptr<ReplayCheck> check;
  };

  void run();
  void wake();
  // Each of these two returns the time at which it must next be called.
  Time serve_accept_queue(Time now);
  Time expire_grace_periods(Time now);
  // Each of these two returns the connection's next deadline, or nothing if the connection is no
  // longer pending because it was admitted, refused or lost.
  std::optional<Time> advance_handshake(PendingConnection& pending, Time now);
  std::optional<Time> check_replay(PendingConnection& pending);

  // Chooses the sender's slot. If a connection of the same name has not yet ended and `may_wait` is
  // set, it returns null, and the sender must wait. Throws std::invalid_argument to refuse the
  // sender.
  SenderSlot* find_slot(const Hello& hello, bool may_wait);
  // Chooses a slot for a sender whose name no sender slot has.
  SenderSlot& find_empty_slot(const Hello& hello);
  // Answers the sender's Hello, and moves `channel` into the slot.
  void admit(SenderSlot& slot, std::unique_ptr<Channel>& channel, const Hello& hello);
  void begin_check(PendingConnection& pending, SenderSlot& slot, const Hello& hello,
                   const Replay& replay);
  // Returns the inputs of the other sender slots whose senders may come back under a new name.
  std::vector<OtherInput> other_inputs(const SenderSlot& slot) const;

  const IngressSpec& spec_;
  std::deque<SenderSlot>& slots_;
  const LogSink& log_;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool has_work_ = false;
  bool is_stopping_ = false;
  std::list<PendingConnection> new_connections_;
  // The acceptor's thread destroys these channels, because doing so can wait for the transport, and
  // the thread that reads a sender slot must never wait.
  std::vector<std::unique_ptr<Channel>> closed_channels_;

  // Only the acceptor's thread uses this queue. The oldest connection is first.
  std::list<PendingConnection> accept_queue_;
  std::thread thread_;
};

}  // namespace streambox::ingress
