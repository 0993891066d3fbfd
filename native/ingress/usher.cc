#include "ingress/usher.h"

#include <utility>

#include "ingress/text.h"

namespace streambox::ingress {
namespace {

constexpr std::chrono::seconds kTimeToSayHello(10);
// Connections that may wait at once, beyond one for each sender slot.
constexpr size_t kSpareGuests = 64;

std::optional<Hello> read_hello(Channel& channel) {
  const std::optional<Channel::Fragment> fragment = channel.peek();
  if (!fragment) return std::nullopt;
  const std::string bytes(fragment->bytes);
  if (!fragment->ends_message || !bytes.starts_with(bytes_of(MessageKind::kHello))) {
    throw std::invalid_argument("this address takes records from StreamBox senders only");
  }
  channel.release();
  Hello hello = Hello::decode(Message::decode(bytes).body);
  if (!is_utf8(hello.name)) throw std::invalid_argument("the name is not UTF-8");
  return hello;
}

}  // namespace

Usher::~Usher() {
  stop();
  for (Guest& guest : lobby_) {
    if (!guest.check) continue;
    dismiss(std::move(guest.channel),
            encode_failure("a sender of this name had finished, and the job ended before it had "
                           "compared this input with that one. If it restarts, run this again"));
  }
  // Their callbacks use the other members.
  lobby_.clear();
  dismissed_.clear();
}

void Usher::start() {
  thread_ = std::thread([this] { run(); });
}

void Usher::stop() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  lock.unlock();
  wake();
  if (thread_.joinable()) thread_.join();
}

void Usher::greet(std::unique_ptr<Channel> channel) {
  std::unique_lock lock(mutex_);
  arrivals_.push_back({std::move(channel), std::chrono::steady_clock::now()});
  lock.unlock();
  wake();
}

void Usher::dismiss(std::unique_ptr<Channel> channel, std::string_view last_word) {
  try {
    if (!last_word.empty()) channel->send(last_word);
    channel->close();
  } catch (const TransportError&) {
    // Nobody is left to hear it.
  }
  std::unique_lock lock(mutex_);
  dismissed_.push_back(std::move(channel));
  lock.unlock();
  wake();
}

void Usher::wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  woken_.notify_one();
}

void Usher::run() {
  for (Time next = Time::max();;) {
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, next, [this] { return has_news_; });
    if (is_stopping_) return;
    has_news_ = false;
    lobby_.splice(lobby_.end(), arrivals_);
    const auto dismissed = std::exchange(dismissed_, {});
    lock.unlock();
    const Time now = std::chrono::steady_clock::now();
    next = attend_to_guests(now);
    next = std::min(next, attend_to_sender_slots(now));
  }
}

Usher::Time Usher::attend_to_guests(Time now) {
  Time next = Time::max();
  lobby_.remove_if([&](Guest& guest) {
    const std::optional<Time> deadline = attend_to(guest, now);
    next = std::min(next, deadline.value_or(next));
    return !deadline;
  });
  for (; lobby_.size() > sender_slots_.size() + kSpareGuests; lobby_.pop_front()) {
    dismiss(std::move(lobby_.front().channel), encode_failure("too many connections are waiting"));
  }
  return next;
}

std::optional<Usher::Time> Usher::attend_to(Guest& guest, Time now) {
  Channel& channel = *guest.channel;
  try {
    if (guest.check) return check_replay(guest);
    if (!guest.hello) guest.hello = read_hello(channel);
    if (guest.hello && channel.peek()) throw std::invalid_argument("it did not wait for a welcome");
    if (channel.has_ended()) return std::nullopt;
    const Time deadline = guest.arrived + (guest.hello ? spec_.grace_period : kTimeToSayHello);
    if (!guest.hello && now >= deadline) {
      throw std::invalid_argument("it did not say hello in time");
    }
    SenderSlot* const sender_slot =
        guest.hello ? find_sender_slot(*guest.hello, now < deadline) : nullptr;
    if (sender_slot == nullptr) {
      channel.watch([this] { wake(); });
      return deadline;
    }
    const Hello& hello = *guest.hello;
    if (hello.replay && !hello.replay->is_reconnecting && sender_slot->occupancy().has_finished) {
      begin_check(guest, *sender_slot, hello, *hello.replay);
      return check_replay(guest);
    }
    admit(*sender_slot, guest.channel, hello);
  } catch (const TransportError&) {
    // It had no sender slot, so the job has lost nothing.
  } catch (const std::exception& refusal) {
    log_(LogLevel::kWarning, std::string("a sender was refused: ") + refusal.what());
    dismiss(std::move(guest.channel),
            encode_failure(std::string("the job refused this sender: ") + refusal.what()));
  }
  return std::nullopt;
}

void Usher::begin_check(Guest& guest, SenderSlot& sender_slot, const Hello& hello,
                        const Replay& replay) {
  const InputProgress taken = sender_slot.occupancy().input;
  guest.finished_sender_slot = &sender_slot;
  guest.check = std::make_unique<ReplayCheck>(spec_, hello, replay, taken);
  // It may not connect again, because it would then get the receipt with nothing compared.
  guest.channel->send(Terms{taken.records, false}.encode());
  guest.channel->send(Welcome{spec_.schema, spec_.timestamp_field, taken.records}.encode());
}

// It reads one message at a turn, so that other guests do not wait for a long replay.
std::optional<Usher::Time> Usher::check_replay(Guest& guest) {
  if (guest.check->read(*guest.channel)) {
    guest.finished_sender_slot->give_receipt(std::move(guest.channel));
    return std::nullopt;
  }
  if (guest.channel->has_ended()) return std::nullopt;
  guest.channel->watch([this] { wake(); });
  return Time::max();
}

// The channel is left with the caller if this throws.
void Usher::admit(SenderSlot& sender_slot, std::unique_ptr<Channel>& channel, const Hello& hello) {
  const SenderSlot::Occupancy occupancy = sender_slot.occupancy();
  if (occupancy.has_finished) return sender_slot.give_receipt(std::move(channel));
  const bool has_same_name = !hello.name.empty() && hello.name == occupancy.name;
  if (hello.replay) {
    const uint64_t taken = has_same_name ? occupancy.input.records : 0;
    if (hello.replay->first_record > taken) {
      throw std::invalid_argument(
          "it has " + std::to_string(taken) +
          " of this sender's records, and the sender no longer has the first " +
          std::to_string(hello.replay->first_record));
    }
    const bool may_restart = spec_.recovery != IngressSpec::Recovery::kNone;
    channel->send(Terms{taken, may_restart || spec_.grace_period.count() > 0}.encode());
  }
  const uint64_t taken = has_same_name ? occupancy.taken.rows + occupancy.taken.bad_records : 0;
  channel->send(Welcome{spec_.schema, spec_.timestamp_field, taken}.encode());
  // A default name changes with the host and the path, so a new one does not prove a new input.
  const bool may_be_renamed = hello.replay && hello.replay->has_default_name && !has_same_name;
  sender_slot.admit(std::move(channel), hello,
                    may_be_renamed ? inputs_beside(sender_slot) : std::vector<OtherInput>());
}

std::vector<OtherInput> Usher::inputs_beside(const SenderSlot& sender_slot) const {
  std::vector<OtherInput> inputs;
  for (const SenderSlot& other : sender_slots_) {
    const SenderSlot::Occupancy occupancy = other.occupancy();
    if (&other == &sender_slot || occupancy.name.empty() || occupancy.input.records == 0) continue;
    if (occupancy.is_restored || occupancy.state == SenderSlot::State::kLost) {
      inputs.push_back({occupancy.name, occupancy.input, occupancy.has_finished});
    }
  }
  return inputs;
}

SenderSlot* Usher::find_sender_slot(const Hello& hello, bool may_wait) {
  const bool is_reconnecting = hello.replay && hello.replay->is_reconnecting;
  for (SenderSlot& sender_slot : sender_slots_) {
    const SenderSlot::Occupancy occupancy = sender_slot.occupancy();
    if (hello.name.empty() || occupancy.name != hello.name) continue;
    if (occupancy.state == SenderSlot::State::kEmpty ||
        occupancy.state == SenderSlot::State::kLost) {
      return &sender_slot;
    }
    // It may be back before the reader has reached the end of its last connection.
    if (occupancy.state == SenderSlot::State::kTaken && may_wait) return nullptr;
    // Its connection, or its process, may have ended before it had its receipt.
    if (occupancy.has_finished && hello.replay) return &sender_slot;
    throw std::invalid_argument("a sender named '" + hello.name + "' " +
                                (occupancy.state == SenderSlot::State::kTaken
                                     ? "is connected already"
                                     : "has ended already") +
                                "; another sender needs another name");
  }
  // Another runner may have restored the sender's records, and not how many there were.
  if (is_reconnecting && spec_.recovery == IngressSpec::Recovery::kNone) {
    throw std::invalid_argument("it does not know which of this sender's records it has had");
  }
  return &find_empty_sender_slot(hello);
}

// A sender slot that a snapshot has named goes to another sender last.
SenderSlot& Usher::find_empty_sender_slot(const Hello& hello) {
  std::vector<SenderSlot*> unnamed;
  std::vector<SenderSlot*> named;
  std::string names;
  std::string lost;
  bool has_replays = hello.replay.has_value();
  for (SenderSlot& sender_slot : sender_slots_) {
    const SenderSlot::Occupancy occupancy = sender_slot.occupancy();
    if (occupancy.state == SenderSlot::State::kLost)
      lost += ". It waits for '" + occupancy.name + "'";
    if (occupancy.state != SenderSlot::State::kEmpty) continue;
    has_replays |= occupancy.input.settings != 0;
    (occupancy.name.empty() ? unnamed : named).push_back(&sender_slot);
    if (!occupancy.name.empty()) names += (names.empty() ? "'" : ", '") + occupancy.name + "'";
  }
  if (unnamed.empty() && named.empty()) {
    throw std::invalid_argument("it expects " + std::to_string(sender_slots_.size()) +
                                (sender_slots_.size() == 1 ? " sender" : " senders") +
                                " and has had that many; withSenders() sets the number" + lost);
  }
  // In the wrong sender slot, a replay would repeat the records that the job has in the right one.
  if (unnamed.empty() && named.size() > 1 && has_replays) {
    throw std::invalid_argument("it has part of the input of " + names +
                                ", and cannot tell which this sender replaces; give --name as one "
                                "of those");
  }
  const bool is_new_pipe = hello.replay && hello.replay->has_default_name &&
                           !hello.replay->is_file && !hello.replay->is_reconnecting;
  if (is_new_pipe && !unnamed.empty() && !named.empty()) {
    throw std::invalid_argument("it has part of the input of " + names +
                                ", and cannot tell whether this is the same; give --name as one "
                                "of those, or as a new one");
  }
  return *(unnamed.empty() ? named : unnamed).front();
}

Usher::Time Usher::attend_to_sender_slots(Time now) {
  Time next = Time::max();
  for (SenderSlot& sender_slot : sender_slots_) {
    const SenderSlot::Occupancy occupancy = sender_slot.occupancy();
    if (occupancy.state != SenderSlot::State::kLost) continue;
    if (now >= occupancy.grace_ends) {
      sender_slot.end_grace();
    } else {
      next = std::min(next, occupancy.grace_ends);
    }
  }
  return next;
}

}  // namespace streambox::ingress
