#include "transport/tcp.h"

#include "transport/tcp_hub.h"

namespace streambox {
namespace {

class TcpLink final : public CreditLink {
 public:
  TcpLink(std::shared_ptr<TcpHub> hub, std::string route)
      : CreditLink(hub->address(), kTcpSlotBytes, kTcpSlots),
        hub_(std::move(hub)),
        route_(std::move(route)) {
    hub_->add(route_, *this);
  }

  ~TcpLink() override { hub_->remove(route_); }

  void request_wake_up(Need) override { hub_->request_wake_up(route_); }
  // The hub rings the link's bell.
  std::vector<int> descriptors() const override { return {}; }
  void on_wake_up() override {}

  // ZeroMQ takes a copy, so one is enough.
  char* free_slot() override { return outgoing_.data(); }

 private:
  void transmit(Notice notice, std::string_view payload) override {
    if (!is_lost()) hub_->send(route_, notice, payload);
  }

  const MappedPages outgoing_{kTcpSlotBytes};
  const std::shared_ptr<TcpHub> hub_;
  const std::string route_;
};

class TcpListener final : public Listener {
 public:
  TcpListener(const Address& address, OnLink on_link, LocalUsers users)
      : on_link_(std::move(on_link)),
        hub_(std::make_shared<TcpHub>(TcpHub::Role::kListens, address, kTcpSlotBytes, users)),
        subscription_({hub_->doorbell().fd()}, [this] { accept_all(); }) {}

  ~TcpListener() override { hub_->refuse_callers(); }

  std::string address() const override { return hub_->address().text(); }

 private:
  void accept_all() {
    for (const std::string& route : hub_->take_callers()) {
      try {
        on_link_(std::make_unique<TcpLink>(hub_, route));
      } catch (const std::exception&) {
        hub_->send(route, {Notice::Kind::kHangUp}, {});
      }
    }
  }

  const OnLink on_link_;
  const std::shared_ptr<TcpHub> hub_;
  const Subscription subscription_;
};

}  // namespace

std::optional<std::string> why_no_tcp() {
  if (has_zeromq()) return std::nullopt;
  return "TCP needs ZeroMQ, and libzmq.so.5 is missing: install the package libzmq5";
}

std::unique_ptr<Listener> listen_tcp(const Address& address, OnLink on_link, LocalUsers users) {
  return std::make_unique<TcpListener>(address, std::move(on_link), users);
}

std::unique_ptr<Link> connect_tcp(const Address& address) {
  const auto hub = std::make_shared<TcpHub>(TcpHub::Role::kConnects, address, kTcpSlotBytes);
  auto link = std::make_unique<TcpLink>(hub, "");
  if (hub->await_welcome("")) return link;
  if (link->loss() == kPeerIsForeign || link->loss() == TcpHub::kIsOfAnotherUser) {
    throw std::runtime_error(link->loss());
  }
  throw NobodyListens(link->loss());
}

}  // namespace streambox
