#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace streambox {

// While a subscription lives, the process's one transport thread calls `handler` whenever one of
// the descriptors becomes readable. Notification is edge-triggered, so the handler must read all
// that is available. It must not throw, but may destroy its own subscription. The descriptors must
// outlive the subscription.
class Subscription {
 public:
  // Throws std::system_error.
  Subscription(std::vector<int> descriptors, std::function<void()> handler);
  Subscription(const Subscription&) = delete;
  // Waits for the handler, if that is running on another thread.
  ~Subscription();

 private:
  const std::vector<int> descriptors_;
  const uint64_t id_;
};

bool is_on_transport_thread();

}  // namespace streambox
