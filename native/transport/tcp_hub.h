#pragma once

#include <map>
#include <set>

#include "transport/credit_link.h"
#include "transport/reactor.h"
#include "transport/zeromq.h"

namespace streambox {

// Multiplexes links over one ZeroMQ socket: either all the links of a listener, or the one link
// that connected. A link is identified by its route, which is the peer's ZeroMQ routing id at a
// listener, and is empty at the end that connected. Thread-safe.
class TcpHub {
 public:
  enum class Role { kListens, kConnects };

  // The cause of loss for a link that a listener refuses because of its user.
  static constexpr std::string_view kIsOfAnotherUser =
      "the listener admits only its own user and root; see --streamboxAllowOtherUsers";

  // `users` says which of this machine's user accounts may connect to a listener on loopback.
  // Throws std::runtime_error.
  TcpHub(Role role, const Address& address, size_t slot_bytes, LocalUsers users = LocalUsers::kAll);

  // The address, with the port that was chosen if port 0 was asked for.
  const Address& address() const { return address_; }

  // This event is signalled when a new peer has sent its hello, and its route is pending.
  const EventFd& accept_event() const { return accept_event_; }
  std::set<std::string> take_pending_routes();
  // Hangs up on the pending routes, and on every new peer from now on.
  void stop_accepting();

  // Borrows the link until remove(), and sends its peer a hello or a welcome.
  void add(const std::string& route, CreditLink& link);
  // Waits for the listener's welcome. Returns false if the link was lost first.
  bool await_welcome(const std::string& route);
  // Hangs up, and waits for the peer's answer, which shows that everything sent before has arrived.
  void remove(const std::string& route);

  void send(const std::string& route, PacketHeader header, std::string_view payload);
  // Makes the hub signal the link's wake event when a packet next arrives for it.
  void request_wake_up(const std::string& route);

 private:
  struct Peer {
    CreditLink* link;
    bool is_established = false;
    bool was_hung_up_on = false;
    // Whether a send to the peer has failed.
    bool is_unreachable = false;
    bool wants_wake_up = false;
  };

  // The mutex is recursive because links call send() from within the hub's calls to them.
  using Lock = std::unique_lock<std::recursive_mutex>;

  // Does the socket's pending work: it sends heartbeats, delivers the packets that have arrived,
  // and marks the links of peers that have gone as lost.
  void pump();
  bool receive_one();
  void on_packet(const std::string& route, Peer& peer, PacketHeader header,
                 std::string_view payload);
  void on_unknown_route(const std::string& route, PacketHeader header, std::string_view payload,
                        int socket);
  // Whether the user at the other end of this TCP socket may connect.
  bool admits(int socket) const;
  void hang_up(const std::string& route, Peer& peer);
  void pump_until(Lock& lock, const std::function<bool()>& is_done);

  const Role role_;
  const bool checks_users_;
  std::recursive_mutex mutex_;
  ZmqSocket socket_;
  Address address_;
  std::map<std::string, Peer> peers_;
  std::set<std::string> pending_routes_;
  bool is_accepting_ = true;
  // This is set only in a hub that connects.
  bool has_lost_its_connection_ = false;

  const EventFd accept_event_;
  // Signalling this event makes the transport thread call pump() again.
  const EventFd more_to_do_;
  const PeriodicTimer heartbeat_timer_{CreditLink::kHeartbeatInterval};
  // The subscription has the transport thread call pump() when there may be work. It is declared
  // last, so that its handler stops before other members are destroyed.
  std::optional<Subscription> subscription_;
};

}  // namespace streambox
