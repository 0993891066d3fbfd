#include "worker/data_ports.h"

#include <unistd.h>

#include "transport/address.h"
#include "transport/kernel_objects.h"
#include "worker/secrets.h"

namespace streambox {
namespace {

constexpr size_t kSecretBytes = 32;

// In hexadecimal digits.
std::string new_secret() {
  std::string secret(kSecretBytes, '\0');
  if (getentropy(secret.data(), secret.size()) != 0) throw_errno("get random bytes");
  for (char& digit : secret) digit = "0123456789abcdef"[digit & 15];
  return secret;
}

}  // namespace

DataPorts::DataPorts(const WorkerSettings& settings)
    : host_and_port_(settings.host + ":" + std::to_string(settings.data_port)),
      may_use_network_(settings.certificate.empty() || settings.allows_unencrypted_data),
      users_(settings.checks_users() ? LocalUsers::kOwnAndRoot : LocalUsers::kAll) {}

DataPorts::~DataPorts() {
  listeners_.clear();
  std::unique_lock lock(mutex_);
  const auto callers = std::exchange(callers_, {});
  lock.unlock();
}

proto::Invitation DataPorts::invite(uint64_t job, proto::Transport transport) {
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
  guests_by_job_.emplace(job, Guest{invitation, {transport}});
  return invitation;
}

std::string DataPorts::address_of(proto::Transport transport) {
  if (transport != proto::SHM && transport != proto::RDMA && transport != proto::TCP) {
    throw std::invalid_argument("it knows no such transport");
  }
  if (transport != proto::SHM && !may_use_network_) {
    throw std::runtime_error("it has TLS, and was not started with --allow-unencrypted-data");
  }
  const std::lock_guard lock(opening_);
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

// Only the transport's thread takes callers away, so this one is still there to be watched.
void DataPorts::on_connection(proto::Transport transport, std::unique_ptr<Channel> channel) {
  Channel& newest = *channel;
  std::unique_lock lock(mutex_);
  const uint64_t caller = ++last_caller_;
  callers_[caller] = std::move(channel);
  const auto dropped =
      callers_.extract(callers_.size() > kMaxCallers ? callers_.begin()->first : 0);
  lock.unlock();
  newest.watch([this, caller, transport] { on_first_news(caller, transport); });
}

void DataPorts::on_first_news(uint64_t caller, proto::Transport transport) {
  std::unique_ptr<Channel> channel;
  const std::lock_guard lock(mutex_);
  auto found = callers_.extract(caller);
  if (!found) return;
  channel = std::move(found.mapped());
  try {
    const std::optional<Channel::Fragment> shown = channel->peek();
    if (!shown || !shown->ends_message || shown->bytes.size() != kSecretBytes) return;
    for (auto& [job, guest] : guests_by_job_) {
      if (guest.admitted.channel == nullptr && guest.admitted.transport == transport &&
          equal_in_constant_time(shown->bytes, guest.invitation.ticket())) {
        channel->release();
        // It cannot wait, since nothing has been sent before.
        channel->send(guest.invitation.receipt());
        guest.admitted.channel = std::move(channel);
        return;
      }
    }
  } catch (const PeerLost&) {
    // A caller that has gone needs no turning away.
  }
}

DataPorts::Admitted DataPorts::take(uint64_t job, std::string_view ticket) {
  const std::lock_guard lock(mutex_);
  const auto guest = guests_by_job_.find(job);
  if (guest == guests_by_job_.end() || guest->second.admitted.channel == nullptr ||
      !equal_in_constant_time(ticket, guest->second.invitation.ticket())) {
    throw std::invalid_argument("no data channel has shown that ticket");
  }
  return std::move(guests_by_job_.extract(guest).mapped().admitted);
}

void DataPorts::forget(uint64_t job) {
  std::unique_lock lock(mutex_);
  const auto guest = guests_by_job_.extract(job);
  lock.unlock();
  if (guest && guest.mapped().admitted.channel) guest.mapped().admitted.channel->abort();
}

}  // namespace streambox
