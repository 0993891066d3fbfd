#pragma once

#include <condition_variable>

#include "transport/link.h"
#include "transport/reactor.h"

namespace streambox {

// The part of a channel that every transport shares: spinning, sleeping, watching and aborting.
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
  void watch(std::function<void()> on_news) override;

  void abort() override;

 private:
  bool is_settled(Link::Need need) { return link_->is_lost() || link_->has(need); }
  bool is_settled_or_will_wake(Link::Need need);
  bool await(Link::Need need, Deadline deadline);
  void on_wake_up();
  [[noreturn]] void throw_loss() const;

  const std::unique_ptr<Link> link_;
  std::atomic<bool> is_aborted_ = false;

  // The sender's.
  alignas(64) bool has_reserved_ = false;
  bool is_closed_ = false;

  // The receiver's.
  alignas(64) std::optional<Fragment> oldest_;

  std::mutex mutex_;
  std::condition_variable has_changed_;
  std::function<void()> watcher_;

  // Last, so that it is the first to go.
  const Subscription subscription_;
};

}  // namespace streambox
