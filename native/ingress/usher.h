#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <thread>

#include "ingress/replay_check.h"
#include "ingress/sender_slot.h"

namespace streambox::ingress {

// Greets connections, shows senders to their sender slots, keeps the time of grace periods and sees
// senders out. It has a thread for that, asleep otherwise, so that a sender gets its answer even
// while back pressure keeps the job from reading. Thread-safe.
class Usher {
 public:
  // Borrows all three, which must outlive it.
  Usher(const IngressSpec& spec, std::deque<SenderSlot>& sender_slots, const LogSink& log)
      : spec_(spec), sender_slots_(sender_slots), log_(log) {}
  ~Usher();

  // Once the sender slots are all there.
  void start();
  // Gives no more sender slots, and returns once it is not touching any.
  void stop();

  void greet(std::unique_ptr<Channel> channel);
  // Says the last word, if there is one, and closes the channel.
  void dismiss(std::unique_ptr<Channel> channel, std::string_view last_word);

 private:
  using Time = SenderSlot::Time;

  struct Guest {
    std::unique_ptr<Channel> channel;
    Time arrived;
    std::optional<Hello> hello;
    // Both are set while it replays the input of a sender slot that has finished, which no task
    // reads.
    SenderSlot* finished_sender_slot = nullptr;
    std::unique_ptr<ReplayCheck> check;
  };

  void run();
  void wake();
  // Each of these returns when it next has something to do.
  Time attend_to_guests(Time now);
  Time attend_to_sender_slots(Time now);
  // Nothing if the guest has been dealt with.
  std::optional<Time> attend_to(Guest& guest, Time now);
  std::optional<Time> check_replay(Guest& guest);

  // Null if it has to wait. Throws std::invalid_argument to refuse it.
  SenderSlot* find_sender_slot(const Hello& hello, bool may_wait);
  // For a sender whose name no sender slot has.
  SenderSlot& find_empty_sender_slot(const Hello& hello);
  void admit(SenderSlot& sender_slot, std::unique_ptr<Channel>& channel, const Hello& hello);
  void begin_check(Guest& guest, SenderSlot& sender_slot, const Hello& hello, const Replay& replay);
  // The inputs, in the sender slots other than this one, whose senders may come back under another
  // name.
  std::vector<OtherInput> inputs_beside(const SenderSlot& sender_slot) const;

  const IngressSpec& spec_;
  std::deque<SenderSlot>& sender_slots_;
  const LogSink& log_;

  std::mutex mutex_;
  std::condition_variable woken_;
  bool has_news_ = false;
  bool is_stopping_ = false;
  std::list<Guest> arrivals_;
  // Destroying a channel can wait for its transport, which a sender slot's reader must not do.
  std::vector<std::unique_ptr<Channel>> dismissed_;

  // The thread's alone. Oldest first.
  std::list<Guest> lobby_;
  std::thread thread_;
};

}  // namespace streambox::ingress
