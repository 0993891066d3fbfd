#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <istream>
#include <optional>
#include <vector>

// Who is at the other end of a TCP connection on loopback. That end is a socket of this machine
// too, and the kernel lists its owner, so the peer needs to show nothing. Thread-safe.

namespace streambox {

bool is_loopback(const sockaddr_storage& address);

// Whether the peer, which has connected to `own_port`, is this process's user or root. It is not if
// it has closed its socket already.
bool is_own_user_or_root(const sockaddr_storage& peer, uint16_t own_port);

// Of the sockets that match, in a table like /proc/net/tcp. A closed one has no owner.
std::vector<std::optional<uid_t>> socket_owners(std::istream& table, const sockaddr_storage& peer,
                                                uint16_t own_port);

}  // namespace streambox
