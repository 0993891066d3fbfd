#include "transport/link_channel.h"

#include <thread>

namespace streambox {
namespace {

// About what it costs to sleep and be woken. After the first part the processor is offered to
// others, since the peer may be waiting for this very one.
constexpr std::chrono::microseconds kSpinAlone(3);
constexpr std::chrono::microseconds kSpin(50);

constexpr const char* kAborted = "the channel was aborted";

std::vector<int> all_descriptors(const Link& link) {
  std::vector<int> descriptors = link.descriptors();
  descriptors.push_back(link.bell().fd());
  return descriptors;
}

}  // namespace

LinkChannel::LinkChannel(std::unique_ptr<Link> link)
    : link_(std::move(link)), subscription_(all_descriptors(*link_), [this] { on_wake_up(); }) {}

std::span<char> LinkChannel::reserve() {
  if (is_closed_) throw std::logic_error("reserve() after close()");
  await(Link::Need::kRoom, Deadline::max());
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
  if (!oldest_) oldest_ = link_->peek();
  if (oldest_ || !link_->is_lost()) return oldest_;
  // More may have come between that look and the loss.
  oldest_ = link_->peek();
  if (!oldest_ && !link_->has_ended()) throw_loss();
  return oldest_;
}

void LinkChannel::release() {
  if (!oldest_) throw std::logic_error("release() without a fragment");
  oldest_.reset();
  link_->release();
}

bool LinkChannel::has_ended() { return link_->has_ended(); }

bool LinkChannel::wait(Deadline deadline) {
  const bool has_news = await(Link::Need::kNews, deadline);
  if (is_aborted_) throw_loss();
  return has_news;
}

bool LinkChannel::await(Link::Need need, Deadline deadline) {
  if (is_settled(need)) return true;
  const Deadline start = Deadline::clock::now();
  for (Deadline now = start; now < start + kSpin; now = Deadline::clock::now()) {
    if (is_settled(need)) return true;
    if (now >= deadline) return false;
    if (now > start + kSpinAlone) std::this_thread::yield();
  }
  std::unique_lock lock(mutex_);
  return has_changed_.wait_until(lock, deadline, [&] { return is_settled_or_will_wake(need); });
}

// The second look finds what came before the request, for which there will be no wake-up.
bool LinkChannel::is_settled_or_will_wake(Link::Need need) {
  if (is_settled(need)) return true;
  link_->request_wake_up(need);
  return is_settled(need);
}

void LinkChannel::watch(std::function<void()> on_news) {
  std::unique_lock lock(mutex_);
  if (!is_settled_or_will_wake(Link::Need::kNews)) {
    watcher_ = std::move(on_news);
    return;
  }
  watcher_ = nullptr;
  lock.unlock();
  on_news();
}

void LinkChannel::on_wake_up() {
  link_->bell().silence();
  link_->on_wake_up();
  std::function<void()> on_news;
  {
    const std::lock_guard lock(mutex_);
    if (watcher_ && is_settled_or_will_wake(Link::Need::kNews)) on_news.swap(watcher_);
  }
  has_changed_.notify_all();
  // Last, since it may destroy the channel.
  if (on_news) on_news();
}

void LinkChannel::abort() {
  is_aborted_ = true;
  link_->lose(kAborted);
  const std::lock_guard lock(mutex_);
  has_changed_.notify_all();
}

void LinkChannel::throw_loss() const {
  throw PeerLost(link_->address() + ": " + (link_->is_lost() ? link_->loss() : kAborted));
}

}  // namespace streambox
