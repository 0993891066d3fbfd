#pragma once

#include <condition_variable>

#include "transport/link.h"
#include "transport/reactor.h"

namespace streambox {

// Makes a Link into a Channel by adding what every transport shares: waiting by spinning and then
// sleeping, calling back when the link is readable, and aborting.
class LinkChannel final : public Channel {
 public:
  explicit LinkChannel(std::unique_ptr<Link> link);

  std::string address() const override { return link_->address(); }
  size_t slot_bytes() const override { return link_->slot_bytes(); }

  std::span<char> reserve() override;
  void commit(size_t bytes, bool ends_message) override;
  void close() override;

  std::optional<Fragment> peek() override;
  void release() override;
  bool has_ended() override;
  bool wait(Deadline deadline) override;
  void watch(std::function<void()> on_readable) override;

  void abort() override;

 private:
  bool is_ready_or_lost(Link::Readiness readiness) {
    return link_->is_lost() || link_->is_ready(readiness);
  }
  bool check_or_request_wake_up(Link::Readiness readiness);
  // Spins and then sleeps until the link is ready or lost. Returns false if the deadline comes
  // first.
  bool await(Link::Readiness readiness, Deadline deadline);
  void on_wake_up();
  [[noreturn]] void throw_loss() const;

  const std::unique_ptr<Link> link_;
  std::atomic<bool> is_aborted_ = false;

  // Only the sending thread uses these two.
  // The alignment keeps the two threads' members on separate cache lines.
  alignas(64) bool has_reserved_ = false;
  bool is_closed_ = false;

  // Only the receiving thread uses this.
  alignas(64) std::optional<Fragment> peeked_fragment_;

  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::function<void()> on_readable_;

  // The subscription has the transport thread call on_wake_up() when one of the link's descriptors
  // becomes readable. It is declared last, so that its handler stops before other members are
  // destroyed.
  const Subscription subscription_;
};

}  // namespace streambox
