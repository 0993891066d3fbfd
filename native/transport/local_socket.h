#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "transport/kernel_objects.h"

namespace streambox {

// A Unix socket in the abstract namespace, so nothing is left of it after a crash. That namespace
// has no permissions: check peer_user(). Thread-safe. Calls throw std::runtime_error.
class LocalSocket {
 public:
  // Each user has names of their own.
  static LocalSocket listen(uid_t user, const std::string& name);
  // Throws NobodyListens.
  static LocalSocket connect(uid_t user, const std::string& name);

  int fd() const { return socket_.fd(); }
  // Never waits.
  std::optional<LocalSocket> accept() const;
  uid_t peer_user() const;

  // With the greeting.
  void send_file(const Descriptor& file) const;
  Descriptor receive_file() const;

  // Neither waits nor throws. The second is false once the peer has gone.
  void send_wake_up() const;
  bool take_wake_ups() const;

 private:
  explicit LocalSocket(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace streambox
