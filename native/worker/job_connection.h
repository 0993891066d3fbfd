#pragma once

#include <thread>

#include "worker.grpc.pb.h"
#include "worker/data_channel_acceptor.h"
#include "worker/job.h"

namespace streambox {

using HostStream = grpc::ServerReaderWriter<proto::WorkerMessage, proto::HostMessage>;

// Carries one job's messages: on its gRPC stream, and on a data channel once the host has named
// one. Borrows all that it is given. Any thread may call job() and describe().
class JobConnection {
 public:
  JobConnection(Job& job, grpc::ServerContext& context, HostStream& stream,
                DataChannelAcceptor& acceptor, size_t max_message_bytes);
  // Closes the job, and waits for this connection's threads.
  ~JobConnection();

  // Reads the stream until the host hangs up or is lost. Throws std::invalid_argument for a message
  // that the protocol does not allow.
  void run();

  Job& job() const { return job_; }
  void describe(proto::WorkerStatus::Job& status) const;

 private:
  // Moves the job's messages from gRPC to the data channel that has sent `ticket`, a one-time
  // secret.
  void use_channel(std::string_view ticket);
  // The body of `channel_reader_`, which passes the data channel's messages to the job.
  void read_channel();
  // The body of `writer_`, which sends the job's messages to the host until the job is closed.
  void write_outgoing();
  // Returns false, having failed the job, if the data channel cannot be written.
  bool write_to_channel(const proto::WorkerMessage& message);

  Job& job_;
  grpc::ServerContext& context_;
  HostStream& stream_;
  DataChannelAcceptor& acceptor_;
  const size_t max_message_bytes_;

  // Set once, before `transport_` is.
  std::unique_ptr<Channel> channel_;
  std::atomic<proto::Transport> transport_ = proto::GRPC;
  std::jthread channel_reader_;
  std::jthread writer_;
};

}  // namespace streambox
