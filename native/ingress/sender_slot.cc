#include "ingress/sender_slot.h"

#include <utility>

namespace streambox::ingress {

Source::ReadResult SenderSlot::read(size_t max_bytes, RecordSink& sink) {
  if (!channel_ && !take_up_channel()) return {watermark_, true};
  Step step = Step::kMore;
  try {
    acknowledge_if_safe();
    size_t bytes_read = 0;
    do {
      step = read_message(bytes_read, sink);
    } while (step == Step::kMore && bytes_read < max_bytes);
  } catch (const WrongInput& wrong) {
    turn_away(wrong.what());
    step = Step::kCaughtUp;
  } catch (const std::exception& error) {
    std::unique_lock lock(mutex_);
    const std::string failure = "sender " + label() + " at " + spec_.address + ": " + error.what();
    failure_ = failure;
    occupancy_.state = State::kClosed;
    lock.unlock();
    vacate(std::string("the job failed: ") + error.what(), false);
    throw std::runtime_error(failure);
  }
  return {watermark_, step == Step::kCaughtUp};
}

bool SenderSlot::take_up_channel() {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) throw std::runtime_error(failure_);
  if (!arrival_) return false;
  const bool is_anonymous =
      hello_.name.empty() || (hello_.replay && hello_.replay->has_default_name);
  parser_ = Parser::make(spec_, hello_.format,
                         is_anonymous ? '#' + std::to_string(index_ + 1) : hello_.name);
  if (hello_.replay) {
    filter_ = std::make_unique<ReplayFilter>(spec_, *hello_.replay, occupancy_.input,
                                             hello_.name == previous_.name, std::move(others_));
  }
  channel_ = std::move(arrival_);
  return true;
}

std::optional<Channel::Fragment> SenderSlot::peek() {
  try {
    if (channel_->has_ended()) throw PeerLost("it hung up without finishing");
    return channel_->peek();
  } catch (const PeerLost& lost) {
    lose(lost.what());
    return std::nullopt;
  }
}

SenderSlot::Step SenderSlot::read_message(size_t& bytes_read, RecordSink& sink) {
  const std::optional<Channel::Fragment> fragment = peek();
  if (!fragment) return Step::kCaughtUp;
  if (!fragment->ends_message || fragment->bytes.size() < sizeof(MessageKind)) {
    throw std::runtime_error("it broke the protocol with a message of the wrong length");
  }
  bytes_read += fragment->bytes.size();
  const Message message = Message::decode(fragment->bytes);
  switch (message.kind) {
    case MessageKind::kData:
      parser_->feed(message.body, filtered(sink));
      channel_->release();
      advance(spec_.max_delay ? parser_->tally().latest - *spec_.max_delay : kMinTimestamp);
      return Step::kMore;
    case MessageKind::kWatermark:
      advance(ByteReader(message.body).number<Timestamp>());
      channel_->release();
      return Step::kWatermark;
    case MessageKind::kMark:
      channel_->release();
      note_mark();
      return Step::kMore;
    case MessageKind::kFinish:
      channel_->release();
      return finish(sink);
    default:
      throw std::runtime_error("it broke the protocol with a message of an unknown kind");
  }
}

void SenderSlot::advance(Timestamp promise) {
  // The job has had this part of the input already, unless it turns out to be the wrong input.
  if (filter_ && filter_->may_refuse()) return;
  // Only finishing ends the stream.
  promised_ = std::max(promised_, std::min(promise, kEndOfGlobalWindow));
  if (!parser_->holds_back_lines()) watermark_ = promised_;
}

SenderSlot::Durability SenderSlot::durability_of_new_records() const {
  return spec_.recovery == IngressSpec::Recovery::kCheckpoints ? Durability::kTaken
                                                               : Durability::kSafe;
}

void SenderSlot::note_mark() {
  if (!filter_ || acknowledgement_) throw std::runtime_error("it broke the protocol with a mark");
  std::optional<Parser::ResumePoint> point =
      filter_->can_resume() ? parser_->resume_point() : std::nullopt;
  acknowledgement_ = point ? Acknowledgement{true, filter_->position(), point->unparsed_bytes,
                                             filter_->hash(), std::move(point->preamble)}
                           : Acknowledgement();
  const std::lock_guard lock(mutex_);
  durability_ = durability_of_new_records();
}

void SenderSlot::acknowledge_if_safe() {
  if (!acknowledgement_) return;
  if (const std::lock_guard lock(mutex_); durability_ != Durability::kSafe) return;
  try {
    channel_->send(acknowledgement_->encode());
  } catch (const PeerLost&) {
    // Reading finds that out too, once it has taken all that had arrived.
  }
  acknowledgement_.reset();
}

SenderSlot::Step SenderSlot::finish(RecordSink& sink) {
  parser_->finish(filtered(sink));
  if (filter_) filter_->finish();
  watermark_ = kMaxTimestamp;
  std::unique_lock lock(mutex_);
  occupancy_ = current_occupancy();
  occupancy_.name = hello_.name;
  occupancy_.state = State::kClosed;
  occupancy_.has_finished = true;
  durability_ = durability_of_new_records();
  log_(LogLevel::kInfo, "sender " + label() + " has finished");
  lock.unlock();
  give_receipt(std::move(channel_));
  end_connection();
  return Step::kCaughtUp;
}

void SenderSlot::give_receipt(std::unique_ptr<Channel> channel) {
  std::unique_lock lock(mutex_);
  std::string last_word;
  if (durability_ == Durability::kSafe) {
    last_word = occupancy_.taken.encode();
  } else {
    // Any that was waiting before is a connection that this one replaces.
    std::swap(channel, departure_);
  }
  lock.unlock();
  if (channel) dismiss_(std::move(channel), std::move(last_word));
}

void SenderSlot::commit() {
  std::unique_lock lock(mutex_);
  checkpointed_records_ = frozen_records_;
  if (durability_ != Durability::kFrozen) return;
  durability_ = Durability::kSafe;
  std::unique_ptr<Channel> channel = std::move(departure_);
  lock.unlock();
  if (channel) give_receipt(std::move(channel));
}

void SenderSlot::begin_drain() {
  const std::lock_guard lock(mutex_);
  is_draining_ = true;
}

// A record that was cut short is dropped. It is not among those taken, so it can be sent again.
void SenderSlot::lose(const std::string& cause) {
  std::unique_lock lock(mutex_);
  if (spec_.grace_period.count() == 0) throw std::runtime_error("it was lost: " + cause);
  if (occupancy_.name.empty()) {
    throw std::runtime_error("it was lost, and has no name to come back under: " + cause);
  }
  occupancy_ = current_occupancy();
  occupancy_.state = State::kLost;
  occupancy_.grace_ends = std::chrono::steady_clock::now() + spec_.grace_period;
  cause_of_loss_ = cause;
  log_(LogLevel::kWarning, "sender " + label() + " was lost, and has " +
                               std::to_string(spec_.grace_period.count()) +
                               " ms to come back: " + cause);
  // What the parser was holding back will be sent again.
  promised_ = watermark_;
  lock.unlock();
  dismiss_(std::move(channel_), "");
  end_connection();
}

// The job has taken nothing from this connection, so the sender slot can wait on for the right
// input.
void SenderSlot::turn_away(const std::string& reason) {
  std::unique_lock lock(mutex_);
  log_(LogLevel::kWarning, "sender " + label() + " was refused: " + reason);
  occupancy_ = previous_;
  lock.unlock();
  dismiss_(std::move(channel_), encode_failure("the job refused this sender: " + reason));
  end_connection();
}

void SenderSlot::end_connection() {
  parser_.reset();
  filter_.reset();
  acknowledgement_.reset();
}

SlotPosition SenderSlot::snapshot_position() {
  const std::lock_guard lock(mutex_);
  if (durability_ == Durability::kTaken) durability_ = Durability::kFrozen;
  const Occupancy now = current_occupancy();
  frozen_records_ = now.input.records;
  return {now.name, now.has_finished, now.taken.rows, now.taken.bad_records, now.input};
}

void SenderSlot::restore(const SlotPosition& position) {
  const std::lock_guard lock(mutex_);
  occupancy_.name = position.name;
  occupancy_.taken = {position.rows, position.bad_records};
  occupancy_.input = position.input;
  occupancy_.has_finished = position.has_finished;
  occupancy_.is_restored = true;
  frozen_records_ = checkpointed_records_ = position.input.records;
  if (!position.has_finished) return;
  occupancy_.state = State::kClosed;
  watermark_ = kMaxTimestamp;
}

SenderSlot::Occupancy SenderSlot::current_occupancy() const {
  Occupancy now = occupancy_;
  // The records stay under their sender's name until a replay has proved to start with them.
  const bool is_unproved = filter_ ? filter_->is_dropping() : arrival_ && hello_.replay;
  if (is_unproved && now.input.records > 0) now.name = previous_.name;
  if (!parser_) return now;
  if (filter_ && filter_->is_new_input() && now.name != previous_.name) now.taken = {};
  const Receipt dropped = filter_ ? filter_->dropped() : Receipt();
  now.taken.rows += parser_->tally().rows - dropped.rows;
  now.taken.bad_records += parser_->tally().bad_records - dropped.bad_records;
  now.input = filter_ ? filter_->taken() : InputProgress{now.taken.rows + now.taken.bad_records};
  return now;
}

void SenderSlot::watch(std::function<void()> on_news) {
  std::unique_lock lock(mutex_);
  on_news_ = std::move(on_news);
  const bool has_news = arrival_ || !failure_.empty();
  lock.unlock();
  if (has_news) {
    notify();
  } else if (channel_) {
    channel_->watch([this] { notify(); });
  }
}

void SenderSlot::notify() {
  std::unique_lock lock(mutex_);
  const std::function<void()> on_news = std::exchange(on_news_, nullptr);
  lock.unlock();
  if (on_news) on_news();
}

SenderSlot::Occupancy SenderSlot::occupancy() const {
  const std::lock_guard lock(mutex_);
  return occupancy_;
}

void SenderSlot::admit(std::unique_ptr<Channel> channel, const Hello& hello,
                       std::vector<OtherInput> others) {
  std::unique_lock lock(mutex_);
  previous_ = occupancy_;
  occupancy_.state = State::kTaken;
  // A replay may prove to be the same input under another name.
  if (!hello.replay && (hello.name.empty() || hello.name != occupancy_.name)) {
    occupancy_.taken = {};
    occupancy_.input = {};
  }
  occupancy_.name = hello.name;
  hello_ = hello;
  others_ = std::move(others);
  arrival_ = std::move(channel);
  log_(LogLevel::kInfo, "sender " + label() + " has connected");
  lock.unlock();
  notify();
}

void SenderSlot::end_grace() {
  std::unique_lock lock(mutex_);
  occupancy_.state = State::kClosed;
  failure_ = "sender " + label() + " at " + spec_.address +
             ": it was lost, and did not come back within " +
             std::to_string(spec_.grace_period.count()) + " ms: " + cause_of_loss_;
  lock.unlock();
  notify();
}

std::string SenderSlot::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void SenderSlot::vacate(std::string_view reason, bool may_restart) {
  std::unique_lock lock(mutex_);
  std::string last_word = encode_failure(reason);
  if (is_draining_ && failure_.empty()) {
    last_word = encode_failure(account_of_drain());
  } else if (may_restart && hello_.replay) {
    last_word = encode_failure(reason, MessageKind::kInterruption);
  }
  std::unique_ptr<Channel> channel = std::move(channel_   ? channel_
                                               : arrival_ ? arrival_
                                                          : departure_);
  lock.unlock();
  if (channel) dismiss_(std::move(channel), std::move(last_word));
}

std::string SenderSlot::account_of_drain() const {
  const Occupancy now = current_occupancy();
  const std::string taken = "the first " + std::to_string(now.input.records) + " records" +
                            (now.name.empty() ? "" : " from '" + now.name + "'");
  if (spec_.recovery == IngressSpec::Recovery::kCheckpoints &&
      checkpointed_records_ != now.input.records) {
    return "the job stopped while it was being drained. It had read " + taken +
           ", and its last checkpoint has " + std::to_string(checkpointed_records_);
  }
  const uint64_t skipped = hello_.replay ? hello_.replay->skip.value_or(0) : 0;
  return "the job was drained, and took " + taken +
         ". Send only the rest to the next job, as streambox-send does with --skip=" +
         std::to_string(std::max(now.input.records, skipped));
}

std::string SenderSlot::label() const {
  return occupancy_.name.empty() ? '#' + std::to_string(index_ + 1) : '\'' + occupancy_.name + '\'';
}

}  // namespace streambox::ingress
