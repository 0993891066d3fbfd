#pragma once

#include "transport/link.h"

// RDMA on InfiniBand or RoCE. The connection manager finds the device and the path from the IP
// address, which on InfiniBand is that of IPoIB.

namespace streambox {

// Says what this machine lacks for RDMA, or returns nothing if RDMA is available.
std::optional<std::string> why_no_rdma();

// These two throw std::runtime_error.
std::unique_ptr<Listener> listen_rdma(const Address& address, OnLink on_link);
std::unique_ptr<Link> connect_rdma(const Address& address);

}  // namespace streambox
