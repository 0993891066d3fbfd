#pragma once

#include <chrono>

#include "engine/host.h"

namespace streambox {

// The base of hosts that go by the real clocks.
class SystemHost : public Host {
 public:
  Instant now() final { return std::chrono::steady_clock::now(); }

  Timestamp wall_time() final {
    const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::milliseconds>(since_1970).count();
  }
};

}  // namespace streambox
