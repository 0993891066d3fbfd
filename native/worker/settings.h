#pragma once

#include <cstddef>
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
  std::optional<size_t> memory_bytes;
  // A bundle of the largest size, and its envelope.
  size_t max_frame_bytes = (size_t{1} << 30) + (1 << 20);
  std::string spill_directory = "/tmp";
  bool shows_help = false;

  // Each is --name=value or --name value. Throws std::invalid_argument, naming the flag.
  static WorkerSettings parse(std::span<const std::string_view> arguments);
};

}  // namespace streambox
