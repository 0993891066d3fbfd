#pragma once

#include "transport/link.h"

// The TCP transport, which uses ZeroMQ. A listener is a ROUTER socket, and each of its peers is a
// DEALER. A ZeroMQ message has one part, which holds a PacketHeader and then the payload.

namespace streambox {

// The size and the number of each link's receive buffers (slots).
inline constexpr size_t kTcpSlotBytes = size_t{64} << 10;
inline constexpr uint16_t kTcpSlots = 32;

// Says what this machine lacks for this transport, or returns nothing if it is available.
std::optional<std::string> why_no_tcp();

// These two throw std::runtime_error. A listener's port stays bound until its links have been
// destroyed too. On loopback, `users` says which of this machine's user accounts may connect.
std::unique_ptr<Listener> listen_tcp(const Address& address, OnLink on_link, LocalUsers users);
std::unique_ptr<Link> connect_tcp(const Address& address);

}  // namespace streambox
