#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "transport/kernel_objects.h"

namespace streambox {

// A Unix socket in the abstract namespace, so that no file is left behind after a crash. That
// namespace has no permissions, so callers must check peer_user(). Thread-safe. Calls throw
// std::runtime_error.
class LocalSocket {
 public:
  // The socket's name includes the user's id, so that different users' names do not collide.
  static LocalSocket listen(uid_t user, const std::string& name);
  // Throws ConnectionRefused.
  static LocalSocket connect(uid_t user, const std::string& name);

  int fd() const { return socket_.fd(); }
  // Returns nothing, without waiting, if no connection is pending.
  std::optional<LocalSocket> accept() const;
  uid_t peer_user() const;

  // These two pass a file descriptor to the peer, together with the text that names the protocol's
  // version, which receive_file() checks.
  void send_file(const Descriptor& file) const;
  Descriptor receive_file() const;

  // A wake-up is one byte that makes the peer's socket readable. take_wake_ups() discards those
  // that have arrived, and returns false once the peer has gone. These two neither wait nor throw.
  void send_wake_up() const;
  bool take_wake_ups() const;

 private:
  explicit LocalSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace streambox
