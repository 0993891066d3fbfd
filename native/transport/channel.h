#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

// The one interface of shared memory, RDMA and TCP. An address is shm://NAME, rdma://HOST:PORT or
// tcp://HOST:PORT. One thread serves all of a process's channels, so a child of fork() can use
// none.

namespace streambox {

// The message names the address and the cause.
class TransportError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The peer went away without closing, or broke the protocol. All that had arrived was given first.
class PeerLost : public TransportError {
  using TransportError::TransportError;
};

// Messages both ways between two processes, in order, with back pressure. A message of any length
// travels as fragments of one slot each. One thread may send while another receives. Destroying a
// channel that was not closed looks to the peer like a crash. Unless it was aborted, destroying it
// waits for what was sent to reach the peer's machine.
class Channel {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Read in place, in memory that a faulty peer could still write to: so read a length only once.
  struct Fragment {
    // Aligned to 8 bytes.
    std::string_view bytes;
    bool ends_message;
  };

  virtual ~Channel() = default;

  // Where it was connected to, or accepted.
  virtual std::string address() const = 0;

  // The most that a fragment holds.
  virtual size_t slot_bytes() const = 0;

  // Waits for a free slot, to be filled in place and committed. Throws PeerLost.
  virtual std::span<char> reserve() = 0;
  virtual void commit(size_t bytes, bool ends_message) = 0;
  void send(std::string_view message);

  // Ends this direction, after all that was sent.
  virtual void close() = 0;

  // The oldest fragment, which stays that and stays valid until release(). Never waits. Empty if
  // there is none now, or none to come. Throws PeerLost.
  virtual std::optional<Fragment> peek() = 0;
  virtual void release() = 0;
  // Whether the peer has closed, and all that it sent has been released.
  virtual bool has_ended() = 0;

  // Spins briefly and then sleeps, until peek() or has_ended() has news. False at the deadline.
  virtual bool wait(Deadline deadline) = 0;

  // Instead of wait(): calls `on_news` once, when there is news. That is on this thread if there is
  // some already, and otherwise on the transport's, which it must not hold up. It is not called,
  // nor still running, once the channel has been destroyed.
  virtual void watch(std::function<void()> on_news) = 0;

  // Waits for a whole message. Empty at the end. Throws TransportError for one over `max_bytes`.
  std::optional<std::string> receive(size_t max_bytes);

  // From any thread: makes every call that waits, now or later, throw PeerLost.
  virtual void abort() = 0;
};

// Takes connections for as long as it lives. Channels may outlive it. Thread-safe.
class Listener {
 public:
  virtual ~Listener() = default;

  // With the port that was chosen, if 0 was asked for.
  virtual std::string address() const = 0;
};

// Called on the transport's thread, which it must not hold up; never once the listener has gone. It
// may destroy the channel, but not the listener.
using OnConnection = std::function<void(std::unique_ptr<Channel>)>;

// Who may connect to a TCP listener on loopback. Shared memory is always one user's, and on any
// other address it cannot be known who the peer is.
enum class LocalUsers { kOwnAndRoot, kAll };

// Both throw TransportError, also for an address that is malformed or a transport that is missing.
std::unique_ptr<Listener> listen(const std::string& address, OnConnection on_connection,
                                 LocalUsers users = LocalUsers::kOwnAndRoot);
// Keeps trying while nothing listens there, for as long as `patience`.
std::unique_ptr<Channel> connect(const std::string& address, std::chrono::milliseconds patience);

}  // namespace streambox
