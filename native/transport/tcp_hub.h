#pragma once

#include <map>
#include <set>

#include "transport/credit_link.h"
#include "transport/reactor.h"
#include "transport/zeromq.h"

namespace streambox {

// A ZeroMQ socket, and the links that share it: those of a listener, or the one that connected.
// Each has a route, which is empty for the latter. Thread-safe.
class TcpHub {
 public:
  enum class Role { kListens, kConnects };

  // Why a link that connects is lost, if it is not admitted.
  static constexpr std::string_view kIsOfAnotherUser =
      "the listener admits only its own user and root; see --streamboxAllowOtherUsers";

  // Throws std::runtime_error.
  TcpHub(Role role, const Address& address, size_t slot_bytes, LocalUsers users = LocalUsers::kAll);

  // With the port that was chosen.
  const Address& address() const { return address_; }

  // Rings when peers have said hello.
  const Bell& doorbell() const { return doorbell_; }
  std::set<std::string> take_callers();
  // From now on.
  void refuse_callers();

  // Borrows the link until remove(), and greets its peer.
  void add(const std::string& route, CreditLink& link);
  // False if the link was lost first.
  bool await_welcome(const std::string& route);
  // Hangs up. The peer's answer to that shows that all before it has arrived.
  void remove(const std::string& route);

  void send(const std::string& route, Notice notice, std::string_view payload);
  // Has the link's bell ring when something next arrives for it.
  void request_wake_up(const std::string& route);

 private:
  struct Peer {
    CreditLink* link;
    bool has_greeted = false;
    bool was_hung_up_on = false;
    bool is_unreachable = false;
    bool wants_wake_up = false;
  };

  // Links call send() from the calls that are made to them.
  using Lock = std::unique_lock<std::recursive_mutex>;

  void pump();
  bool receive_one();
  void on_notice(const std::string& route, Peer& peer, Notice notice, std::string_view payload);
  void on_stranger(const std::string& route, Notice notice, std::string_view payload, int socket);
  bool admits(int socket) const;
  void hang_up(const std::string& route, Peer& peer);
  void pump_until(Lock& lock, const std::function<bool()>& is_done);

  const Role role_;
  const bool checks_users_;
  std::recursive_mutex mutex_;
  ZmqSocket socket_;
  Address address_;
  std::map<std::string, Peer> peers_;
  std::set<std::string> callers_;
  bool takes_callers_ = true;
  // Only of one that connects.
  bool has_lost_its_connection_ = false;

  const Bell doorbell_;
  const Bell more_to_do_;
  const Ticker ticker_{CreditLink::kHeartbeatEvery};
  // Last, so that it is the first to go.
  std::optional<Subscription> subscription_;
};

}  // namespace streambox
