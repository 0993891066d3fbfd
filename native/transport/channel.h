#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

// The interface that the shared-memory, RDMA and TCP transports all implement. An address is
// shm://NAME, rdma://HOST:PORT or tcp://HOST:PORT. One background thread, the transport thread,
// serves all of a process's channels, so a child of fork() cannot use any channel.

namespace streambox {

// Thrown when listening, connecting or a channel fails. Its message names the address and the
// cause.
class TransportError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Thrown when the peer went away without closing, or broke the protocol. Everything that had
// arrived is delivered before this is thrown.
class PeerLost : public TransportError {
  using TransportError::TransportError;
};

// Carries messages both ways between two processes, in order, with back pressure. A slot is one of
// the channel's fixed-size buffers, and a message of any length travels as fragments of at most one
// slot each. One thread may send while another receives.
//
// Destroying a channel that was not closed looks to the peer like a crash. Unless the channel was
// aborted, its destructor waits for what was sent to reach the peer's machine.
class Channel {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // A piece of a message, which is unrelated to a fragment of a plan. It is read in place, in
  // memory that a faulty peer could still write to. A length in it must therefore be read only
  // once.
  struct Fragment {
    // The first byte is aligned to 8 bytes.
    std::string_view bytes;
    bool ends_message;
  };

  virtual ~Channel() = default;

  // The address that the channel was connected to, or accepted at.
  virtual std::string address() const = 0;

  // The maximum size of a fragment.
  virtual size_t slot_bytes() const = 0;

  // reserve() waits for a free slot, which the caller fills in place and sends with commit().
  // Throws PeerLost.
  virtual std::span<char> reserve() = 0;
  virtual void commit(size_t bytes, bool ends_message) = 0;
  void send(std::string_view message);

  // Ends the sending direction. The peer sees the end after everything that was sent.
  virtual void close() = 0;

  // Returns the oldest fragment without waiting. The same fragment is returned, and stays valid,
  // until release(). Returns nothing if no fragment is available now, or the channel has ended.
  // Throws PeerLost.
  virtual std::optional<Fragment> peek() = 0;
  virtual void release() = 0;
  // Whether the peer has closed, and all that it sent has been released.
  virtual bool has_ended() = 0;

  // Spins briefly and then sleeps, until the channel is readable: it has a fragment, has ended, or
  // has lost its peer. Returns false if the deadline comes first.
  virtual bool wait(Deadline deadline) = 0;

  // The alternative to wait(): calls `on_readable` once, when the channel is readable. The call is
  // on this thread if the channel is readable already. Otherwise it is on the transport thread,
  // which the callback must not block. Once the channel has been destroyed, the callback is not
  // running and will not be called.
  virtual void watch(std::function<void()> on_readable) = 0;

  // Waits for a whole message. Returns nothing once the channel has ended. Throws TransportError
  // for a message over `max_bytes`.
  std::optional<std::string> receive(size_t max_bytes);

  // Makes every call that waits, now or later, throw PeerLost. It may be called from any thread.
  virtual void abort() = 0;
};

// Accepts connections for as long as it lives. Its channels may outlive it. Thread-safe.
class Listener {
 public:
  virtual ~Listener() = default;

  // The address that it listens at, with the port that was chosen if port 0 was asked for.
  virtual std::string address() const = 0;
};

// Receives each accepted channel. It is called on the transport thread, which it must not block,
// and never after the listener has been destroyed. It may destroy the channel, but not the
// listener.
using OnConnection = std::function<void(std::unique_ptr<Channel>)>;

// Which of this machine's user accounts may connect to a TCP listener on loopback. Shared memory is
// always limited to one user, and on any other address the peer's user cannot be known.
enum class LocalUsers { kOwnAndRoot, kAll };

// listen() and connect() throw TransportError, including for a malformed address or a transport
// that this machine lacks.
std::unique_ptr<Listener> listen(const std::string& address, OnConnection on_connection,
                                 LocalUsers users = LocalUsers::kOwnAndRoot);
// Keeps trying for as long as `patience` while nothing listens at the address.
std::unique_ptr<Channel> connect(const std::string& address, std::chrono::milliseconds patience);

}  // namespace streambox
