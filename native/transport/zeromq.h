#pragma once

#include <zmq.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "transport/address.h"

namespace streambox {

// ZeroMQ is loaded at run time. Nothing else in this file may be used unless this returns true.
bool has_zeromq();

// One part of a ZeroMQ message. Its bytes are valid until another part is received into it.
class ZmqPart {
 public:
  ZmqPart();
  ZmqPart(const ZmqPart&) = delete;
  ~ZmqPart();

  std::string_view bytes();
  bool has_more() const;
  // The descriptor of the TCP socket that the part came through, which ZeroMQ owns, or -1.
  int source_socket() const;

 private:
  friend class ZmqSocket;
  zmq_msg_t message_;
};

// A socket with a context of its own, so that its port is free as soon as it is destroyed. It never
// waits and never reconnects. For one thread at a time. Setting it up throws std::runtime_error.
class ZmqSocket {
 public:
  // A peer that sends a part of over `max_part_bytes` is disconnected.
  ZmqSocket(int type, size_t max_part_bytes);

  // Returns the port that was bound.
  uint16_t bind(const Address& address);
  void connect(const Address& address);
  // Makes the destructor wait up to that long for unsent messages. It never throws.
  void linger(int milliseconds);

  // Sends `head` and `body` as one part. A ROUTER needs the `route` of a peer. Returns false if the
  // peer has gone, or has stopped reading.
  bool send(std::string_view route, std::string_view head, std::string_view body);
  // Returns false if no part has arrived.
  bool receive(ZmqPart& part);
  // Whether a connection has ended or failed, since this was last asked.
  bool has_lost_a_connection();

  // These descriptors become readable when receive() or has_lost_a_connection() may have something
  // new. They are edge-triggered, and any call on the socket can consume the edge, so every call
  // must be followed by has_input().
  int input_fd() const;
  int monitor_fd() const;
  bool has_input() const;

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle open(int type) const;
  std::string endpoint_for(const Address& address);

  const Handle context_;
  const Handle monitor_;
  const Handle socket_;
};

}  // namespace streambox
