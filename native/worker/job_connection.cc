#include "worker/job_connection.h"

namespace streambox {

JobConnection::JobConnection(Job& job, grpc::ServerContext& context, HostStream& stream,
                             DataChannelAcceptor& acceptor, size_t max_message_bytes)
    : job_(job),
      context_(context),
      stream_(stream),
      acceptor_(acceptor),
      max_message_bytes_(max_message_bytes) {}

JobConnection::~JobConnection() {
  job_.close();
  if (channel_ != nullptr) channel_->abort();
  acceptor_.forget(job_.id());
}

void JobConnection::run() {
  writer_ = std::jthread([this] { write_outgoing(); });
  for (proto::HostMessage message; stream_.Read(&message); message.Clear()) {
    if (message.has_use_channel()) {
      use_channel(message.use_channel());
    } else {
      job_.receive(std::move(message));
    }
  }
}

void JobConnection::describe(proto::WorkerStatus::Job& status) const {
  job_.describe(status);
  status.set_transport(transport_);
}

void JobConnection::use_channel(std::string_view ticket) {
  if (channel_ != nullptr) throw std::invalid_argument("the job already has a data channel");
  DataChannelAcceptor::Admitted admitted = acceptor_.take(job_.id(), ticket);
  channel_ = std::move(admitted.channel);
  transport_ = admitted.transport;
  channel_reader_ = std::jthread([this] { read_channel(); });
}

void JobConnection::read_channel() {
  try {
    while (const std::optional<std::string> bytes = channel_->receive(max_message_bytes_)) {
      proto::HostMessage message;
      if (!message.ParseFromString(*bytes)) throw std::invalid_argument("a message is malformed");
      job_.receive(std::move(message));
    }
  } catch (const std::exception& error) {
    job_.fail(std::string("the worker cannot read the job's data channel: ") + error.what());
  }
}

void JobConnection::write_outgoing() {
  while (const std::optional<proto::WorkerMessage> message = job_.await_outgoing()) {
    // Once the data channel has failed, only the message that ends the job is sent, over gRPC.
    if (transport_ != proto::GRPC && (write_to_channel(*message) || !message->has_ended())) {
      continue;
    }
    if (!stream_.Write(*message)) {
      context_.TryCancel();
      job_.close();
    }
  }
}

bool JobConnection::write_to_channel(const proto::WorkerMessage& message) {
  try {
    channel_->send(message.SerializeAsString());
    return true;
  } catch (const std::exception& error) {
    job_.fail(std::string("the worker cannot write to the job's data channel: ") + error.what());
    return false;
  }
}

}  // namespace streambox
