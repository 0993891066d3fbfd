#include "transport/tcp_hub.h"

#include <cstring>
#include <thread>

#include "transport/peer_user.h"

namespace streambox {
namespace {

// So that one busy socket does not keep the transport's thread from the others.
constexpr int kMaxMessagesAtOnce = 64;
// A ROUTER learns who has gone by failing to send to them, which starts a little after the event.
constexpr std::chrono::milliseconds kProbeAfter(10);
constexpr std::chrono::microseconds kPumpEvery(200);
constexpr int kLingerMillis = 1000;
constexpr const char* kNobodyListens = "nothing of StreamBox's listens there";

}  // namespace

TcpHub::TcpHub(Role role, const Address& address, size_t slot_bytes, LocalUsers users)
    : role_(role),
      checks_users_(users == LocalUsers::kOwnAndRoot && is_loopback(address.resolve())),
      socket_(role == Role::kListens ? ZMQ_ROUTER : ZMQ_DEALER, sizeof(Notice) + slot_bytes),
      address_(address) {
  if (role == Role::kListens) {
    address_.port = socket_.bind(address);
  } else {
    socket_.connect(address);
  }
  more_to_do_.ring();
  subscription_.emplace(
      std::vector{socket_.input_fd(), socket_.monitor_fd(), more_to_do_.fd(), ticker_.fd()},
      [this] { pump(); });
}

std::set<std::string> TcpHub::take_callers() {
  const Lock lock(mutex_);
  doorbell_.silence();
  return std::exchange(callers_, {});
}

void TcpHub::refuse_callers() {
  const Lock lock(mutex_);
  takes_callers_ = false;
  for (const std::string& route : take_callers()) send(route, {Notice::Kind::kHangUp}, {});
}

void TcpHub::add(const std::string& route, CreditLink& link) {
  const Lock lock(mutex_);
  const Peer peer{.link = &link, .has_greeted = role_ == Role::kListens};
  if (!peers_.emplace(route, peer).second) throw std::runtime_error("the peer said hello twice");
  send(route, {role_ == Role::kListens ? Notice::Kind::kWelcome : Notice::Kind::kHello}, kGreeting);
}

bool TcpHub::await_welcome(const std::string& route) {
  Lock lock(mutex_);
  const Peer& peer = peers_.at(route);
  pump_until(lock, [&] { return peer.has_greeted || peer.link->is_lost(); });
  if (!peer.has_greeted) peer.link->lose("there is no answer");
  return peer.has_greeted;
}

// Closing a TCP connection on which more then arrives resets it, and the peer may lose what it has
// not yet read. Hence the wait, which the transport's thread cannot afford.
void TcpHub::remove(const std::string& route) {
  Lock lock(mutex_);
  Peer& peer = peers_.at(route);
  hang_up(route, peer);
  if (!is_on_transport_thread()) {
    pump_until(lock, [&] { return peer.link->is_lost(); });
  } else if (!peer.link->is_lost()) {
    socket_.linger(kLingerMillis);
  }
  peers_.erase(route);
}

// Does not count on the transport's thread, which may be waiting for a lock of the caller's.
void TcpHub::pump_until(Lock& lock, const std::function<bool()>& is_done) {
  const Channel::Deadline deadline = Channel::Deadline::clock::now() + kMaxSilence;
  for (pump(); !is_done() && Channel::Deadline::clock::now() < deadline; pump()) {
    lock.unlock();
    std::this_thread::sleep_for(kPumpEvery);
    lock.lock();
  }
}

void TcpHub::hang_up(const std::string& route, Peer& peer) {
  if (!std::exchange(peer.was_hung_up_on, true)) send(route, {Notice::Kind::kHangUp}, {});
}

void TcpHub::send(const std::string& route, Notice notice, std::string_view payload) {
  const Lock lock(mutex_);
  const auto peer = peers_.find(route);
  const bool is_known = peer != peers_.end();
  // Nothing may follow a message that was not sent.
  if (is_known && peer->second.is_unreachable) return more_to_do_.ring();
  const bool is_sent =
      socket_.send(route, {reinterpret_cast<const char*>(&notice), sizeof notice}, payload);
  if (is_known && !is_sent) peer->second.is_unreachable = true;
  if (socket_.has_input() || !is_sent) more_to_do_.ring();
}

void TcpHub::request_wake_up(const std::string& route) {
  const Lock lock(mutex_);
  peers_.at(route).wants_wake_up = true;
}

void TcpHub::pump() {
  const Lock lock(mutex_);
  more_to_do_.silence();
  if (ticker_.has_ticked()) {
    for (auto& [route, peer] : peers_) peer.link->keep_alive(Channel::Deadline::clock::now());
  }
  if (socket_.has_lost_a_connection()) {
    if (role_ == Role::kListens) {
      ticker_.hasten(kProbeAfter);
    } else {
      has_lost_its_connection_ = true;
    }
  }
  for (int count = 0; receive_one() || socket_.has_input(); ++count) {
    if (count == kMaxMessagesAtOnce) return more_to_do_.ring();
  }
  // Only now has all that they sent been delivered.
  for (auto& [route, peer] : peers_) {
    if ((peer.is_unreachable || has_lost_its_connection_) && !peer.link->is_lost()) {
      peer.link->lose(peer.has_greeted ? kPeerHasGone : kNobodyListens);
    }
  }
}

bool TcpHub::receive_one() {
  ZmqPart part;
  if (!socket_.receive(part)) return false;
  std::string route;
  if (role_ == Role::kListens) {
    route = part.bytes();
    socket_.receive(part);
  }
  Notice notice{};
  std::string_view payload;
  if (part.bytes().size() >= sizeof notice && !part.has_more()) {
    std::memcpy(&notice, part.bytes().data(), sizeof notice);
    payload = part.bytes().substr(sizeof notice);
  }
  while (part.has_more() && socket_.receive(part)) {
  }
  if (const auto peer = peers_.find(route); peer != peers_.end()) {
    on_notice(route, peer->second, notice, payload);
  } else {
    on_stranger(route, notice, payload, part.source_socket());
  }
  return true;
}

void TcpHub::on_notice(const std::string& route, Peer& peer, Notice notice,
                       std::string_view payload) {
  if (notice.kind == Notice::Kind::kHangUp) {
    hang_up(route, peer);
    const std::string refusal(
        payload == kIsOfAnotherUser ? payload : "the listener turned the connection away");
    peer.link->lose(peer.has_greeted ? kPeerHasGone : refusal);
  } else if (peer.has_greeted) {
    peer.link->deliver(notice, payload);
    if (std::exchange(peer.wants_wake_up, false)) peer.link->bell().ring();
  } else if (notice.kind == Notice::Kind::kWelcome && payload == kGreeting) {
    peer.has_greeted = true;
  } else if (notice.kind == Notice::Kind::kHello) {
    // TCP connects a socket to itself if it happens to be given the free port that it is calling.
    peer.link->lose(kNobodyListens);
  } else {
    peer.link->lose(kPeerIsForeign);
  }
}

bool TcpHub::admits(int socket) const {
  sockaddr_storage peer{};
  socklen_t bytes = sizeof peer;
  return !checks_users_ || (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &bytes) == 0 &&
                            is_own_user_or_root(peer, address_.port));
}

// That includes a peer whose connection was made anew: what it sent in between may be lost.
void TcpHub::on_stranger(const std::string& route, Notice notice, std::string_view payload,
                         int socket) {
  if (notice.kind == Notice::Kind::kHello && !admits(socket)) {
    send(route, {Notice::Kind::kHangUp}, kIsOfAnotherUser);
  } else if (notice.kind == Notice::Kind::kHello && payload == kGreeting && takes_callers_) {
    callers_.insert(route);
    doorbell_.ring();
  } else if (notice.kind == Notice::Kind::kHello && takes_callers_) {
    // It is of another version, and will see as much.
    send(route, {Notice::Kind::kWelcome}, kGreeting);
  } else if (notice.kind != Notice::Kind::kHangUp) {
    send(route, {Notice::Kind::kHangUp}, {});
  }
}

}  // namespace streambox
