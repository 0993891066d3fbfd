#include "worker/data_channel_acceptor.h"

#include <unistd.h>

#include "transport/address.h"
#include "transport/kernel_objects.h"
#include "worker/secrets.h"

namespace streambox {
namespace {

// A host connects a data channel to carry a job's messages in place of its gRPC stream. It first
// gets an invitation over gRPC, which has two random secrets. The host sends the ticket on the new
// channel, and the worker answers with the receipt, so that each end knows the other. A connection
// is pending until it has sent a ticket.

constexpr size_t kSecretBytes = 32;

// Returns a random secret in hexadecimal digits.
std::string new_secret() {
  std::string secret(kSecretBytes, '\0');
  if (getentropy(secret.data(), secret.size()) != 0) throw_errno("get random bytes");
  for (char& digit : secret) digit = "0123456789abcdef"[digit & 15];
  return secret;
}

}  // namespace

DataChannelAcceptor::DataChannelAcceptor(const WorkerSettings& settings)
    : host_and_port_(settings.host + ":" + std::to_string(settings.data_port)),
      may_use_network_(settings.certificate.empty() || settings.allows_unencrypted_data),
      users_(settings.checks_users() ? LocalUsers::kOwnAndRoot : LocalUsers::kAll) {}

DataChannelAcceptor::~DataChannelAcceptor() {
  listeners_.clear();
  std::unique_lock lock(mutex_);
  // The channels are destroyed outside the lock, since destroying a channel waits for its
  // callbacks.
  const auto pending = std::exchange(pending_connections_, {});
  lock.unlock();
}

proto::Invitation DataChannelAcceptor::invite(uint64_t job, proto::Transport transport) {
  const Address address = Address::parse(address_of(transport));
  proto::Invitation invitation;
  if (transport == proto::SHM) {
    invitation.set_shm_name(address.host);
  } else {
    invitation.set_port(address.port);
  }
  invitation.set_ticket(new_secret());
  invitation.set_receipt(new_secret());
  forget(job);
  const std::lock_guard lock(mutex_);
  invited_jobs_.emplace(job, InvitedJob{invitation, {transport}});
  return invitation;
}

std::string DataChannelAcceptor::address_of(proto::Transport transport) {
  if (transport != proto::SHM && transport != proto::RDMA && transport != proto::TCP) {
    throw std::invalid_argument("it knows no such transport");
  }
  if (transport != proto::SHM && !may_use_network_) {
    throw std::runtime_error("it has TLS, and was not started with --allow-unencrypted-data");
  }
  const std::lock_guard lock(listeners_mutex_);
  std::unique_ptr<Listener>& listener = listeners_[transport];
  if (listener == nullptr) {
    listener = listen(
        transport == proto::SHM    ? "shm://worker-" + new_secret()
        : transport == proto::RDMA ? "rdma://" + host_and_port_
                                   : "tcp://" + host_and_port_,
        [this, transport](std::unique_ptr<Channel> channel) {
          on_connection(transport, std::move(channel));
        },
        users_);
  }
  return listener->address();
}

// Only the transport's thread removes pending connections, so the new one is still there to be
// watched once the lock has been released.
void DataChannelAcceptor::on_connection(proto::Transport transport,
                                        std::unique_ptr<Channel> channel) {
  Channel& newest = *channel;
  std::unique_lock lock(mutex_);
  const uint64_t connection_id = ++last_connection_;
  pending_connections_[connection_id] = std::move(channel);
  // With too many pending connections, the oldest is dropped. No connection has the id 0. The
  // dropped channel is destroyed outside the lock, since destroying a channel waits for its
  // callbacks.
  const auto dropped = pending_connections_.extract(
      pending_connections_.size() > kMaxPendingConnections ? pending_connections_.begin()->first
                                                           : 0);
  lock.unlock();
  newest.watch([this, connection_id, transport] { on_first_message(connection_id, transport); });
}

void DataChannelAcceptor::on_first_message(uint64_t connection_id, proto::Transport transport) {
  std::unique_ptr<Channel> channel;
  const std::lock_guard lock(mutex_);
  auto found = pending_connections_.extract(connection_id);
  if (!found) return;
  channel = std::move(found.mapped());
  try {
    // A ticket fits in one fragment, which stays in the channel until release() consumes it.
    const std::optional<Channel::Fragment> ticket = channel->peek();
    if (!ticket || !ticket->ends_message || ticket->bytes.size() != kSecretBytes) return;
    for (auto& [job, invited] : invited_jobs_) {
      if (invited.admitted.channel == nullptr && invited.admitted.transport == transport &&
          equal_in_constant_time(ticket->bytes, invited.invitation.ticket())) {
        channel->release();
        // This send cannot block, since nothing has been sent on the channel before.
        channel->send(invited.invitation.receipt());
        invited.admitted.channel = std::move(channel);
        return;
      }
    }
  } catch (const PeerLost&) {
    // The peer has already disconnected, so there is nobody to refuse.
  }
}

DataChannelAcceptor::Admitted DataChannelAcceptor::take(uint64_t job, std::string_view ticket) {
  const std::lock_guard lock(mutex_);
  const auto invited = invited_jobs_.find(job);
  if (invited == invited_jobs_.end() || invited->second.admitted.channel == nullptr ||
      !equal_in_constant_time(ticket, invited->second.invitation.ticket())) {
    throw std::invalid_argument("no data channel has shown that ticket");
  }
  return std::move(invited_jobs_.extract(invited).mapped().admitted);
}

void DataChannelAcceptor::forget(uint64_t job) {
  std::unique_lock lock(mutex_);
  const auto invited = invited_jobs_.extract(job);
  lock.unlock();
  if (invited && invited.mapped().admitted.channel) invited.mapped().admitted.channel->abort();
}

}  // namespace streambox
