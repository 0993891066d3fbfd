#pragma once

#include "transport/link.h"

// Shared memory: a ring each way in a file that has no name, which the listener passes over a Unix
// socket. The socket then carries wake-ups, and its end shows that the peer has gone.

namespace streambox {

// Both throw std::runtime_error.
std::unique_ptr<Listener> listen_shm(const Address& address, OnLink on_link);
std::unique_ptr<Link> connect_shm(const Address& address);

}  // namespace streambox
