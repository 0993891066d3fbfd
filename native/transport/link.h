#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "transport/address.h"
#include "transport/channel.h"
#include "transport/kernel_objects.h"

namespace streambox {

// What a transport implements: a connection that never waits. LinkChannel adds the waiting. Calls
// come from one sending thread, one receiving thread and the transport's. They do not throw: a link
// that meets a fault loses its peer.
class Link {
 public:
  enum class Need { kNews, kRoom };

  explicit Link(const Address& address) : address_(address.text()) {}
  virtual ~Link() = default;

  const std::string& address() const { return address_; }
  virtual size_t slot_bytes() const = 0;

  // News is a fragment or the end, and any thread may ask. Only the sender asks for room.
  virtual bool has(Need need) = 0;
  // Has a descriptor become readable, once, when has() next changes.
  virtual void request_wake_up(Need need) = 0;
  virtual std::vector<int> descriptors() const = 0;
  // On the transport's thread, when one of them is readable.
  virtual void on_wake_up() = 0;

  // Only if there is room.
  virtual char* free_slot() = 0;
  virtual void commit(size_t bytes, bool ends_message) = 0;
  virtual void close() = 0;

  virtual std::optional<Channel::Fragment> peek() = 0;
  // Only after a peek() that gave a fragment.
  virtual void release() = 0;
  virtual bool has_ended() = 0;

  // From any thread. Only the first cause counts.
  void lose(const std::string& cause) {
    std::call_once(losing_, [&] {
      loss_ = cause;
      is_lost_ = true;
    });
    bell_.ring();
  }
  bool is_lost() const { return is_lost_; }
  // Only once it is lost.
  const std::string& loss() const { return loss_; }

  // Wakes the channel, as the descriptors do.
  const Bell& bell() const { return bell_; }

 private:
  const std::string address_;
  const Bell bell_;
  std::once_flag losing_;
  std::string loss_;
  std::atomic<bool> is_lost_ = false;
};

using OnLink = std::function<void(std::unique_ptr<Link>)>;

// An attempt to connect that is worth repeating.
class NobodyListens : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// How long a peer may take over a handshake, or on a network say nothing at all.
inline constexpr std::chrono::seconds kMaxSilence(8);

// Both ends show this. The number is raised with any change that an older peer would misread.
inline constexpr std::string_view kGreeting = "streambox channel 1";

inline constexpr const char* kPeerHasGone = "the peer has gone";
inline constexpr const char* kPeerIsForeign = "the peer is not StreamBox, or is another version";

}  // namespace streambox
