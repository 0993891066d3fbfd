#include "transport/address.h"

#include <netdb.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <memory>

#include "transport/channel.h"

namespace streambox {
namespace {

constexpr size_t kMaxNameBytes = 64;

// Whether `text` is not empty, and has only letters, digits and characters of `punctuation`.
bool is_token(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           punctuation.find(c) != std::string_view::npos;
  });
}

std::optional<Address> parse_host_and_port(Transport transport, std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  if (is_ipv6) host = host.substr(1, host.size() - 2);
  uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + colon + 1, end, port);
  if (!is_token(host, is_ipv6 ? ":.%" : "._-") || error != std::errc() || rest != end) {
    return std::nullopt;
  }
  return Address{transport, std::string(host), port};
}

}  // namespace

std::string_view scheme_of(Transport transport) {
  return transport == Transport::kShm ? "shm" : transport == Transport::kRdma ? "rdma" : "tcp";
}

Address Address::parse(std::string_view text) {
  const auto refusal = [text](const std::string& expected) {
    return TransportError("an address must be " + expected + ", but is '" + std::string(text) +
                          "'");
  };
  for (const Transport transport : {Transport::kShm, Transport::kRdma, Transport::kTcp}) {
    const std::string prefix = std::string(scheme_of(transport)) + "://";
    if (!text.starts_with(prefix)) continue;
    const std::string_view rest = text.substr(prefix.size());
    if (transport != Transport::kShm) {
      if (const auto address = parse_host_and_port(transport, rest)) return *address;
      throw refusal(prefix + "HOST:PORT");
    }
    if (is_token(rest, "._-") && rest.size() <= kMaxNameBytes) {
      return {transport, std::string(rest)};
    }
    throw refusal("shm://NAME, with a name of up to " + std::to_string(kMaxNameBytes) +
                  " letters, digits, dots, dashes and underscores");
  }
  throw refusal("shm://NAME, rdma://HOST:PORT or tcp://HOST:PORT");
}

std::string Address::text() const {
  const std::string prefix = std::string(scheme_of(transport)) + "://";
  if (transport == Transport::kShm) return prefix + host;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return prefix + (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

sockaddr_storage Address::resolve() const {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    throw std::runtime_error("the host is not known (" + std::string(gai_strerror(error)) + ")");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;
  sockaddr_storage resolved{};
  std::memcpy(&resolved, chosen->ai_addr, chosen->ai_addrlen);
  return resolved;
}

Address Address::numeric() const {
  const sockaddr_storage resolved = resolve();
  char digits[NI_MAXHOST];
  if (const int error = getnameinfo(reinterpret_cast<const sockaddr*>(&resolved), sizeof resolved,
                                    digits, sizeof digits, nullptr, 0, NI_NUMERICHOST)) {
    throw std::runtime_error(gai_strerror(error));
  }
  return {transport, digits, port};
}

}  // namespace streambox
