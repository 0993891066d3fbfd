#pragma once

#include "transport/link.h"

// The shared-memory transport. There is a ring buffer for each direction in an anonymous file,
// which the listener passes over a Unix socket. The socket then carries wake-ups, and its closing
// shows that the peer has gone.

namespace streambox {

// These two throw std::runtime_error.
std::unique_ptr<Listener> listen_shm(const Address& address, OnLink on_link);
std::unique_ptr<Link> connect_shm(const Address& address);

}  // namespace streambox
