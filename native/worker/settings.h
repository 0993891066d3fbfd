#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace streambox {

extern const char* const kWorkerUsage;

// The worker's flags, checked, and with their files read.
struct WorkerSettings {
  // As gRPC takes it, so an IPv6 address is in brackets.
  std::string host = "127.0.0.1";
  // 0 for any that is free.
  int port = 8100;
  // PEM. Both or neither.
  std::string certificate;
  std::string private_key;
  std::string token;
  // For RDMA and TCP. 0 for any that is free.
  uint16_t data_port = 0;
  bool allows_unencrypted_data = false;
  bool allows_other_users = false;
  std::optional<size_t> memory_bytes;
  // A bundle of the largest size, and its envelope.
  size_t max_frame_bytes = (size_t{1} << 30) + (1 << 20);
  std::string spill_directory = "/tmp";
  bool shows_help = false;

  // Whoever has a token gets in by that.
  bool checks_users() const { return token.empty() && !allows_other_users; }

  // A value follows `=` or is the next word. Throws std::invalid_argument, naming the flag.
  static WorkerSettings parse(std::span<const std::string_view> arguments);
};

}  // namespace streambox
