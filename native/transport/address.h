#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace streambox {

enum class Transport { kShm, kRdma, kTcp };

// "shm", "rdma" or "tcp".
std::string_view scheme_of(Transport transport);

// What this machine lacks for the transport, if anything.
std::optional<std::string> why_unavailable(Transport transport);

struct Address {
  Transport transport;
  // For shared memory, the name. An IPv6 address has no brackets here.
  std::string host;
  uint16_t port = 0;

  // Throws TransportError.
  static Address parse(std::string_view text);

  std::string text() const;
  Address with_port(uint16_t chosen) const { return {transport, host, chosen}; }

  // Prefers IPv4, so that both ends take a name to mean the same. Throws std::runtime_error.
  sockaddr_storage resolve() const;
  // The same, with the host as digits.
  Address numeric() const;
};

}  // namespace streambox
