#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <istream>
#include <optional>
#include <vector>

// Finds the user at the other end of a TCP connection on loopback. That end is a socket of this
// machine too, and the kernel lists its owner, so the peer needs no credentials. Thread-safe.

namespace streambox {

bool is_loopback(const sockaddr_storage& address);

// Whether the peer, which has connected to `own_port`, is this process's user or root. It is false
// if the peer has already closed its socket.
bool is_own_user_or_root(const sockaddr_storage& peer, uint16_t own_port);

// Returns the owner of each socket from `peer` to `own_port`, in a table in the format of
// /proc/net/tcp. A closed socket has no owner.
std::vector<std::optional<uid_t>> socket_owners(std::istream& table, const sockaddr_storage& peer,
                                                uint16_t own_port);

}  // namespace streambox
