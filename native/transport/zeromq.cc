#include "transport/zeromq.h"

#include <cerrno>
#include <stdexcept>

#include "transport/kernel_objects.h"
#include "transport/loaded_functions.h"

namespace streambox {
namespace {

constexpr const char* kMonitorEndpoint = "inproc://monitor";
// This interval in effect turns reconnection off. With -1, which does so properly, ZeroMQ discards
// what had arrived when a connection ends.
constexpr int kReconnectAfterMillis = 1 << 30;
// This is more than a link's flow-control credits allow, so it limits only a peer that ignores
// them.
constexpr int kMaxQueuedMessages = 256;

struct ZmqFunctions : LoadedFunctions {
  ZmqFunctions() : LoadedFunctions("libzmq.so.5") {}

  STREAMBOX_LOAD(zmq_bind);
  STREAMBOX_LOAD(zmq_close);
  STREAMBOX_LOAD(zmq_connect);
  STREAMBOX_LOAD(zmq_ctx_new);
  STREAMBOX_LOAD(zmq_ctx_term);
  STREAMBOX_LOAD(zmq_getsockopt);
  STREAMBOX_LOAD(zmq_msg_close);
  STREAMBOX_LOAD(zmq_msg_data);
  STREAMBOX_LOAD(zmq_msg_get);
  STREAMBOX_LOAD(zmq_msg_init);
  STREAMBOX_LOAD(zmq_msg_init_size);
  STREAMBOX_LOAD(zmq_msg_more);
  STREAMBOX_LOAD(zmq_msg_recv);
  STREAMBOX_LOAD(zmq_msg_send);
  STREAMBOX_LOAD(zmq_msg_size);
  STREAMBOX_LOAD(zmq_setsockopt);
  STREAMBOX_LOAD(zmq_socket);
  STREAMBOX_LOAD(zmq_socket_monitor);

  // ZeroMQ's first context sets up its globals and its last takes them down, with no lock between
  // the two. This context is never ended, so that cannot race. It has no sockets, and so no
  // threads.
  void* const first_context = is_complete() ? zmq_ctx_new() : nullptr;
};

const ZmqFunctions& zmq() {
  static const ZmqFunctions functions;
  return functions;
}

template <typename Call>
bool succeeds_uninterrupted(Call call) {
  while (call() < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

template <typename Value>
void set_option(void* socket, int option, Value value) {
  if (zmq().zmq_setsockopt(socket, option, &value, sizeof value) != 0) {
    throw_errno("set an option of ZeroMQ");
  }
}

int int_option(void* socket, int option) {
  int value = 0;
  size_t bytes = sizeof value;
  succeeds_uninterrupted([&] { return zmq().zmq_getsockopt(socket, option, &value, &bytes); });
  return value;
}

bool send_part(void* socket, std::string_view head, std::string_view body, int flags) {
  zmq_msg_t part;
  if (zmq().zmq_msg_init_size(&part, head.size() + body.size()) != 0) return false;
  char* const bytes = static_cast<char*>(zmq().zmq_msg_data(&part));
  body.copy(bytes + head.copy(bytes, head.size()), body.size());
  const bool is_sent = succeeds_uninterrupted(
      [&] { return zmq().zmq_msg_send(&part, socket, flags | ZMQ_DONTWAIT); });
  if (!is_sent) zmq().zmq_msg_close(&part);
  return is_sent;
}

bool receive_part(void* socket, zmq_msg_t& part) {
  return succeeds_uninterrupted([&] { return zmq().zmq_msg_recv(&part, socket, ZMQ_DONTWAIT); });
}

void end_context(void* context) {
  succeeds_uninterrupted([&] { return zmq().zmq_ctx_term(context); });
}

// Stops the socket's monitor first, because a monitor whose reader has gone would block ZeroMQ's
// thread at the next event.
void close_socket(void* socket) {
  zmq().zmq_socket_monitor(socket, nullptr, 0);
  zmq().zmq_close(socket);
}

}  // namespace

bool has_zeromq() { return zmq().is_complete(); }

ZmqPart::ZmqPart() { zmq().zmq_msg_init(&message_); }

ZmqPart::~ZmqPart() { zmq().zmq_msg_close(&message_); }

std::string_view ZmqPart::bytes() {
  return {static_cast<const char*>(zmq().zmq_msg_data(&message_)), zmq().zmq_msg_size(&message_)};
}

bool ZmqPart::has_more() const { return zmq().zmq_msg_more(&message_) != 0; }

int ZmqPart::source_socket() const { return zmq().zmq_msg_get(&message_, ZMQ_SRCFD); }

ZmqSocket::ZmqSocket(int type, size_t max_part_bytes)
    : context_(zmq().zmq_ctx_new(), end_context), monitor_(open(ZMQ_PAIR)), socket_(open(type)) {
  set_option(socket_.get(), ZMQ_MAXMSGSIZE, static_cast<int64_t>(max_part_bytes));
  set_option(socket_.get(), ZMQ_RCVHWM, kMaxQueuedMessages);
  set_option(socket_.get(), ZMQ_RECONNECT_IVL, kReconnectAfterMillis);
  if (type == ZMQ_ROUTER) set_option(socket_.get(), ZMQ_ROUTER_MANDATORY, 1);
  if (zmq().zmq_socket_monitor(socket_.get(), kMonitorEndpoint,
                               ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED) != 0 ||
      zmq().zmq_connect(monitor_.get(), kMonitorEndpoint) != 0) {
    throw_errno("monitor a ZeroMQ socket");
  }
}

ZmqSocket::Handle ZmqSocket::open(int type) const {
  Handle socket(context_ ? zmq().zmq_socket(context_.get(), type) : nullptr, close_socket);
  if (!socket) throw_errno("make a ZeroMQ socket");
  set_option(socket.get(), ZMQ_LINGER, 0);
  return socket;
}

// The host is resolved here, because ZeroMQ's bind would take a host name for an interface's name.
std::string ZmqSocket::endpoint_for(const Address& address) {
  const Address numeric = address.numeric();
  set_option(socket_.get(), ZMQ_IPV6, int{numeric.host.find(':') != std::string::npos});
  return numeric.text();
}

uint16_t ZmqSocket::bind(const Address& address) {
  char bound[256] = {};
  size_t bytes = sizeof bound;
  const std::string endpoint = endpoint_for(address);
  if (zmq().zmq_bind(socket_.get(), endpoint.c_str()) != 0 ||
      zmq().zmq_getsockopt(socket_.get(), ZMQ_LAST_ENDPOINT, bound, &bytes) != 0) {
    throw_errno("take the port");
  }
  return Address::parse(bound).port;
}

void ZmqSocket::connect(const Address& address) {
  const std::string endpoint = endpoint_for(address);
  if (zmq().zmq_connect(socket_.get(), endpoint.c_str()) != 0) throw_errno("connect");
}

void ZmqSocket::linger(int milliseconds) {
  zmq().zmq_setsockopt(socket_.get(), ZMQ_LINGER, &milliseconds, sizeof milliseconds);
}

bool ZmqSocket::send(std::string_view route, std::string_view head, std::string_view body) {
  return (route.empty() || send_part(socket_.get(), route, {}, ZMQ_SNDMORE)) &&
         send_part(socket_.get(), head, body, 0);
}

bool ZmqSocket::receive(ZmqPart& part) { return receive_part(socket_.get(), part.message_); }

// The monitor reports only disconnections and failures to connect, so any event means a loss.
bool ZmqSocket::has_lost_a_connection() {
  bool has_event = false;
  for (ZmqPart event; receive_part(monitor_.get(), event.message_);) has_event = true;
  return has_event;
}

int ZmqSocket::input_fd() const { return int_option(socket_.get(), ZMQ_FD); }

int ZmqSocket::monitor_fd() const { return int_option(monitor_.get(), ZMQ_FD); }

bool ZmqSocket::has_input() const {
  return (int_option(socket_.get(), ZMQ_EVENTS) & ZMQ_POLLIN) != 0;
}

}  // namespace streambox
