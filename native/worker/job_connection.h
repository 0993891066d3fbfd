#pragma once

#include <thread>

#include "worker.grpc.pb.h"
#include "worker/data_ports.h"
#include "worker/job.h"

namespace streambox {

using HostStream = grpc::ServerReaderWriter<proto::WorkerMessage, proto::HostMessage>;

// Carries one job's messages: on its gRPC stream, and on a data channel once the host has named
// one. Borrows all that it is given. Any thread may call job() and describe().
class JobConnection {
 public:
  JobConnection(Job& job, grpc::ServerContext& context, HostStream& stream, DataPorts& ports,
                size_t max_message_bytes);
  // Closes the job, and waits for this connection's threads.
  ~JobConnection();

  // Reads the stream until the host hangs up or is lost. Throws std::invalid_argument for a message
  // that the protocol does not allow.
  void run();

  Job& job() const { return job_; }
  void describe(proto::WorkerStatus::Job& status) const;

 private:
  void use_channel(std::string_view ticket);
  void read_channel();
  void write_all();
  bool write_to_channel(const proto::WorkerMessage& message);

  Job& job_;
  grpc::ServerContext& context_;
  HostStream& stream_;
  DataPorts& ports_;
  const size_t max_message_bytes_;

  // Set once, before `transport_` is.
  std::unique_ptr<Channel> channel_;
  std::atomic<proto::Transport> transport_ = proto::GRPC;
  std::jthread channel_reader_;
  std::jthread writer_;
};

}  // namespace streambox
