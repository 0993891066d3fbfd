#pragma once

#include "transport/link.h"

// TCP through ZeroMQ: a listener is a ROUTER, and each of its peers a DEALER. A message is one
// part, with a Notice and then its payload.

namespace streambox {

inline constexpr size_t kTcpSlotBytes = size_t{64} << 10;
inline constexpr uint16_t kTcpSlots = 32;

std::optional<std::string> why_no_tcp();

// Both throw std::runtime_error. The port stays taken until the listener's links have gone too.
std::unique_ptr<Listener> listen_tcp(const Address& address, OnLink on_link, LocalUsers users);
std::unique_ptr<Link> connect_tcp(const Address& address);

}  // namespace streambox
