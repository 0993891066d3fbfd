#pragma once

#include <map>
#include <mutex>

#include "transport/channel.h"
#include "worker.pb.h"
#include "worker/settings.h"

namespace streambox {

// Accepts the data channels that hosts connect, which carry a job's messages in place of its gRPC
// stream. A transport has one listener for all jobs, opened when the first job asks for it. Over
// gRPC, a host asks for an invitation, which contains a one-time secret called the ticket. A
// connection is pending until it sends a ticket, and only then reaches a job. Thread-safe.
class DataChannelAcceptor {
 public:
  // With more pending connections than this, the oldest is dropped.
  static constexpr size_t kMaxPendingConnections = 32;

  // A connection that has sent a valid ticket.
  struct Admitted {
    proto::Transport transport;
    std::unique_ptr<Channel> channel;
  };

  explicit DataChannelAcceptor(const WorkerSettings& settings);
  ~DataChannelAcceptor();

  // Replaces any earlier invitation of the job. Throws, with the cause, if the transport is not
  // available.
  proto::Invitation invite(uint64_t job, proto::Transport transport);
  // Hands over the job's channel. Throws std::invalid_argument unless a connection has sent this
  // ticket, and it is the job's.
  Admitted take(uint64_t job, std::string_view ticket);
  // Withdraws the job's invitation.
  void forget(uint64_t job);

 private:
  struct InvitedJob {
    proto::Invitation invitation;
    Admitted admitted;
  };

  // Returns the address of the transport's listener, which it opens if need be.
  std::string address_of(proto::Transport transport);
  void on_connection(proto::Transport transport, std::unique_ptr<Channel> channel);
  void on_first_message(uint64_t connection_id, proto::Transport transport);

  const std::string host_and_port_;
  // Whether RDMA and TCP, which are not encrypted, are offered as well as shared memory.
  const bool may_use_network_;
  // Which of this machine's users may connect.
  const LocalUsers users_;

  // Channels are destroyed outside this lock, since destroying one waits for their callbacks.
  std::mutex mutex_;
  std::map<uint64_t, InvitedJob> invited_jobs_;
  std::map<uint64_t, std::unique_ptr<Channel>> pending_connections_;
  uint64_t last_connection_ = 0;

  std::mutex listeners_mutex_;
  std::map<proto::Transport, std::unique_ptr<Listener>> listeners_;
};

}  // namespace streambox
