#include <thread>

#include "transport/link_channel.h"
#include "transport/rdma.h"
#include "transport/shm.h"
#include "transport/tcp.h"

namespace streambox {
namespace {

constexpr std::chrono::milliseconds kRetryInterval(25);

struct Implementation {
  std::optional<std::string> (*why_unavailable)();
  std::unique_ptr<Listener> (*listen)(const Address&, OnLink, LocalUsers);
  std::unique_ptr<Link> (*connect)(const Address&);
};

// Adapts the listen function of a transport that has no setting for which local users may connect.
template <auto Listen>
std::unique_ptr<Listener> ignoring_users(const Address& address, OnLink on_link, LocalUsers) {
  return Listen(address, std::move(on_link));
}

Implementation implementation_of(Transport transport) {
  switch (transport) {
    case Transport::kShm:
      return {[] { return std::optional<std::string>(); }, ignoring_users<listen_shm>, connect_shm};
    case Transport::kRdma:
      return {why_no_rdma, ignoring_users<listen_rdma>, connect_rdma};
    case Transport::kTcp:
      return {why_no_tcp, listen_tcp, connect_tcp};
  }
  throw std::logic_error("there is no such transport");
}

// Returns the transport's functions. Throws std::runtime_error if this machine lacks the transport.
Implementation available(Transport transport) {
  if (const auto cause = why_unavailable(transport)) throw std::runtime_error(*cause);
  return implementation_of(transport);
}

}  // namespace

std::optional<std::string> why_unavailable(Transport transport) {
  return implementation_of(transport).why_unavailable();
}

std::unique_ptr<Listener> listen(const std::string& address, OnConnection on_connection,
                                 LocalUsers users) {
  const Address parsed = Address::parse(address);
  try {
    return available(parsed.transport)
        .listen(
            parsed,
            [accept = std::move(on_connection)](std::unique_ptr<Link> link) {
              accept(std::make_unique<LinkChannel>(std::move(link)));
            },
            users);
  } catch (const std::runtime_error& error) {
    throw TransportError("cannot listen at " + address + ": " + error.what());
  }
}

std::unique_ptr<Channel> connect(const std::string& address, std::chrono::milliseconds patience) {
  const Address parsed = Address::parse(address);
  const auto start = std::chrono::steady_clock::now();
  try {
    const Implementation implementation = available(parsed.transport);
    if (parsed.transport != Transport::kShm && parsed.port == 0) {
      throw std::runtime_error("port 0 is only for listening");
    }
    for (;; std::this_thread::sleep_for(kRetryInterval)) {
      try {
        return std::make_unique<LinkChannel>(implementation.connect(parsed));
      } catch (const ConnectionRefused&) {
        const auto waited = std::chrono::steady_clock::now() - start;
        if (std::chrono::duration_cast<std::chrono::milliseconds>(waited) >= patience) throw;
      }
    }
  } catch (const std::runtime_error& error) {
    throw TransportError("cannot connect to " + address + ": " + error.what());
  }
}

}  // namespace streambox
