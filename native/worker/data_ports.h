#pragma once

#include <map>
#include <mutex>

#include "transport/channel.h"
#include "worker.pb.h"
#include "worker/settings.h"

namespace streambox {

// Where hosts connect their jobs' data channels. A transport has one listener for all jobs, opened
// when the first asks for it. Only a caller that shows a ticket gets as far as a job. Thread-safe.
class DataPorts {
 public:
  // Past this, the one that has kept silent longest is dropped.
  static constexpr size_t kMaxCallers = 32;

  struct Admitted {
    proto::Transport transport;
    std::unique_ptr<Channel> channel;
  };

  explicit DataPorts(const WorkerSettings& settings);
  ~DataPorts();

  // In place of any that the job has. Throws, with the cause, if the transport cannot be had.
  proto::Invitation invite(uint64_t job, proto::Transport transport);
  // Throws std::invalid_argument unless a caller has shown this ticket, and it is the job's.
  Admitted take(uint64_t job, std::string_view ticket);
  // Withdraws the job's invitation.
  void forget(uint64_t job);

 private:
  struct Guest {
    proto::Invitation invitation;
    Admitted admitted;
  };

  std::string address_of(proto::Transport transport);
  void on_connection(proto::Transport transport, std::unique_ptr<Channel> channel);
  void on_first_news(uint64_t caller, proto::Transport transport);

  const std::string host_and_port_;
  const bool may_use_network_;
  const LocalUsers users_;

  // Channels are destroyed outside it, since that waits for their callbacks.
  std::mutex mutex_;
  std::map<uint64_t, Guest> guests_by_job_;
  std::map<uint64_t, std::unique_ptr<Channel>> callers_;
  uint64_t last_caller_ = 0;

  std::mutex opening_;
  std::map<proto::Transport, std::unique_ptr<Listener>> listeners_;
};

}  // namespace streambox
