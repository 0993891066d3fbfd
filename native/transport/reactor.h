#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace streambox {

// While this lives, the process's one transport thread calls `handler` whenever one of the
// descriptors becomes readable. The handler must read all that there is, and must not throw. It may
// destroy its subscription. The descriptors must outlive that.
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
