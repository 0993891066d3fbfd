#include "transport/peer_user.h"

#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <string>

namespace streambox {
namespace {

// An IPv4 address becomes an IPv4-mapped one, as it is in the socket of a dual-stack peer.
sockaddr_in6 as_ipv6(const sockaddr_storage& address) {
  sockaddr_in6 ipv6{};
  std::memcpy(&ipv6, &address, sizeof ipv6);
  if (address.ss_family != AF_INET) return ipv6;
  sockaddr_in ipv4{};
  std::memcpy(&ipv4, &address, sizeof ipv4);
  const std::array<uint32_t, 4> words{0, 0, htonl(0xffff), ipv4.sin_addr.s_addr};
  std::memcpy(&ipv6.sin6_addr, words.data(), sizeof words);
  return ipv6;
}

std::string hex_digits(uint32_t number, int width) {
  std::ostringstream text;
  text << std::hex << std::uppercase << std::setfill('0') << std::setw(width) << number;
  return text.str();
}

// Formats an address and port as /proc/net/tcp6 lists them. The kernel prints an address 32 bits at
// a time, each as it lies in memory.
std::string as_listed(const sockaddr_in6& address) {
  std::array<uint32_t, 4> words{};
  std::memcpy(words.data(), &address.sin6_addr, sizeof words);
  std::string text;
  for (const uint32_t word : words) text += hex_digits(word, 8);
  text += ':';
  return text += hex_digits(ntohs(address.sin6_port), 4);
}

}  // namespace

bool is_loopback(const sockaddr_storage& address) {
  constexpr size_t kFirstMappedByte = 12;
  const in6_addr host = as_ipv6(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&host) ||
         (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[kFirstMappedByte] == IN_LOOPBACKNET);
}

// Returns the owner of each socket from `peer` to `own_port`, in a table in the format of
// /proc/net/tcp.
std::vector<std::optional<uid_t>> socket_owners(std::istream& table, const sockaddr_storage& peer,
                                                uint16_t own_port) {
  // An IPv4 entry is the end of its IPv6 form: 8 digits of address, a colon and 4 digits of port.
  constexpr size_t kListedIpv4Chars = 13;
  const sockaddr_in6 ipv6 = as_ipv6(peer);
  const std::string listed = as_listed(ipv6);
  const std::string listed_ipv4 = IN6_IS_ADDR_V4MAPPED(&ipv6.sin6_addr)
                                      ? listed.substr(listed.size() - kListedIpv4Chars)
                                      : listed;
  const std::string port = hex_digits(own_port, 4);
  std::vector<std::optional<uid_t>> owners;
  for (std::string line; std::getline(table, line);) {
    if (line.find(listed_ipv4) == std::string::npos) continue;
    std::string local;
    std::string remote;
    std::string skipped;
    uid_t user = 0;
    uint64_t inode = 0;
    std::istringstream(line) >> skipped >> local >> remote >> skipped >> skipped >> skipped >>
        skipped >> user >> skipped >> inode;
    // The kernel lists a closed socket as root's, so such a socket is recognised by its lack of an
    // inode.
    if ((local == listed || local == listed_ipv4) && remote.ends_with(port)) {
      owners.push_back(inode != 0 ? std::optional(user) : std::nullopt);
    }
  }
  return owners;
}

bool is_own_user_or_root(const sockaddr_storage& peer, uint16_t own_port) {
  // The tables change as they are read, so a line can be missed.
  constexpr int kMaxReads = 3;
  std::vector<std::optional<uid_t>> owners;
  for (int reads = 0; reads < kMaxReads && owners.empty(); ++reads) {
    for (const char* const path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
      std::ifstream table(path);
      std::ranges::copy(socket_owners(table, peer, own_port), std::back_inserter(owners));
    }
  }
  return !owners.empty() && std::ranges::all_of(owners, [](std::optional<uid_t> owner) {
    return owner == geteuid() || owner == uid_t{0};
  });
}

}  // namespace streambox
