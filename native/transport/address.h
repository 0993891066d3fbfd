#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streambox {

enum class Transport { kShm, kRdma, kTcp };

// Returns "shm", "rdma" or "tcp".
std::string_view scheme_of(Transport transport);

// Says what this machine lacks for the transport. Returns nothing if the transport is available.
std::optional<std::string> why_unavailable(Transport transport);

// Where a listener is. As text it is shm://NAME, rdma://HOST:PORT or tcp://HOST:PORT.
struct Address {
  Transport transport;
  // The host, or for shared memory the name. An IPv6 address has no brackets here.
  std::string host;
  uint16_t port = 0;

  // Throws TransportError.
  static Address parse(std::string_view text);

  std::string text() const;
  Address with_port(uint16_t chosen) const { return {transport, host, chosen}; }

  // Looks the host up, and prefers IPv4 so that both ends resolve a name to the same address.
  // Throws std::runtime_error.
  sockaddr_storage resolve() const;
  // Resolves the host likewise, and returns this address with the host in numeric form.
  Address numeric() const;
};

}  // namespace streambox
