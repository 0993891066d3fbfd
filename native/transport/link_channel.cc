#include "transport/link_channel.h"

#include <thread>

namespace streambox {
namespace {

// A waiting thread spins for kSpin, which is about what it costs to sleep and be woken. After
// kSpinWithoutYield it yields as it spins, since the peer may be waiting for this very processor.
constexpr std::chrono::microseconds kSpinWithoutYield(3);
constexpr std::chrono::microseconds kSpin(50);

constexpr const char* kAborted = "the channel was aborted";

std::vector<int> all_descriptors(const Link& link) {
  std::vector<int> descriptors = link.descriptors();
  descriptors.push_back(link.wake_event().fd());
  return descriptors;
}

}  // namespace

LinkChannel::LinkChannel(std::unique_ptr<Link> link)
    : link_(std::move(link)), subscription_(all_descriptors(*link_), [this] { on_wake_up(); }) {}

std::span<char> LinkChannel::reserve() {
  if (is_closed_) throw std::logic_error("reserve() after close()");
  await(Link::Readiness::kWritable, Deadline::max());
  if (link_->is_lost()) throw_loss();
  has_reserved_ = true;
  return {link_->free_slot(), link_->slot_bytes()};
}

void LinkChannel::commit(size_t bytes, bool ends_message) {
  if (!has_reserved_) throw std::logic_error("commit() without reserve()");
  if (bytes > link_->slot_bytes()) throw std::logic_error("commit() of more than a slot");
  has_reserved_ = false;
  link_->commit(bytes, ends_message);
}

void LinkChannel::close() {
  has_reserved_ = false;
  if (!std::exchange(is_closed_, true)) link_->close();
}

std::optional<Channel::Fragment> LinkChannel::peek() {
  if (is_aborted_) throw_loss();
  if (!peeked_fragment_) peeked_fragment_ = link_->peek();
  if (peeked_fragment_ || !link_->is_lost()) return peeked_fragment_;
  // More may have arrived between the first peek and the loss.
  peeked_fragment_ = link_->peek();
  if (!peeked_fragment_ && !link_->has_ended()) throw_loss();
  return peeked_fragment_;
}

void LinkChannel::release() {
  if (!peeked_fragment_) throw std::logic_error("release() without a fragment");
  peeked_fragment_.reset();
  link_->release();
}

bool LinkChannel::has_ended() { return link_->has_ended(); }

bool LinkChannel::wait(Deadline deadline) {
  const bool is_readable = await(Link::Readiness::kReadable, deadline);
  if (is_aborted_) throw_loss();
  return is_readable;
}

bool LinkChannel::await(Link::Readiness readiness, Deadline deadline) {
  if (is_ready_or_lost(readiness)) return true;
  const Deadline start = Deadline::clock::now();
  for (Deadline now = start; now < start + kSpin; now = Deadline::clock::now()) {
    if (is_ready_or_lost(readiness)) return true;
    if (now >= deadline) return false;
    if (now > start + kSpinWithoutYield) std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  return has_changed_.wait_until(lock, deadline,
                                 [&] { return check_or_request_wake_up(readiness); });
}

// Returns whether the link is ready or lost, and if not, asks it for a wake-up. It then checks
// again, because a change that came just before the request causes no wake-up.
bool LinkChannel::check_or_request_wake_up(Link::Readiness readiness) {
  if (is_ready_or_lost(readiness)) return true;
  link_->request_wake_up(readiness);
  return is_ready_or_lost(readiness);
}

void LinkChannel::watch(std::function<void()> on_readable) {
  std::unique_lock lock(mutex_);
  if (!check_or_request_wake_up(Link::Readiness::kReadable)) {
    on_readable_ = std::move(on_readable);
    return;
  }
  on_readable_ = nullptr;
  lock.unlock();
  on_readable();
}

void LinkChannel::on_wake_up() {
  link_->wake_event().clear();
  link_->on_wake_up();
  std::function<void()> on_readable;
  {
    const std::lock_guard lock(mutex_);
    if (on_readable_ && check_or_request_wake_up(Link::Readiness::kReadable)) {
      on_readable.swap(on_readable_);
    }
  }
  has_changed_.notify_all();
  // The callback comes last, since it may destroy the channel.
  if (on_readable) on_readable();
}

void LinkChannel::abort() {
  is_aborted_ = true;
  link_->mark_lost(kAborted);
  const std::lock_guard lock(mutex_);
  has_changed_.notify_all();
}

void LinkChannel::throw_loss() const {
  throw PeerLost(link_->address() + ": " + (link_->is_lost() ? link_->loss_cause() : kAborted));
}

}  // namespace streambox
