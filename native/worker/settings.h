#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace streambox {

extern const char* const kWorkerUsage;

// The flags of streambox-worker, once they have been checked and the files they name have been
// read.
struct WorkerSettings {
  // The host to listen on, as gRPC takes it, so an IPv6 address is in brackets.
  std::string host = "127.0.0.1";
  // The gRPC port, or 0 for any free port.
  int port = 8100;
  // The TLS certificate chain and private key, in PEM. Either both are empty or neither is.
  std::string certificate;
  std::string private_key;
  // The token that clients must show. It is empty if none is required.
  std::string token;
  // The port for jobs' data over RDMA and TCP, or 0 for any free port.
  uint16_t data_port = 0;
  // Whether jobs' data may use RDMA or TCP, which are not encrypted, even though gRPC uses TLS.
  bool allows_unencrypted_data = false;
  // Whether every user of this machine is admitted when there is no token.
  bool allows_other_users = false;
  // The limit for all jobs together. By default it is three quarters of the machine's memory.
  std::optional<size_t> memory_bytes;
  // The size of the largest message that the worker accepts. The default fits a bundle of the
  // largest size, with the message around it.
  size_t max_frame_bytes = (size_t{1} << 30) + (1 << 20);
  std::string spill_directory = "/tmp";
  bool shows_help = false;

  // Whether only the worker's own user and root are admitted. With a token, the token decides.
  bool checks_users() const { return token.empty() && !allows_other_users; }

  // A flag's value follows `=` or is the next argument. Throws std::invalid_argument, naming the
  // flag.
  static WorkerSettings parse(std::span<const std::string_view> arguments);
};

}  // namespace streambox
