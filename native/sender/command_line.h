#pragma once

#include <span>

#include "sender/generate.h"

namespace streambox::send {

extern const char* const kUsage;

// What streambox-send was asked to do.
struct CommandLine {
  std::string address;
  Sender::Options options;
  // The file to send. It is empty for standard input.
  std::string file;
  // The rows to generate, if those are sent instead of a file.
  std::optional<GeneratorSpec> generator;
  // The limit in records a second. Without one, records go as fast as the job takes them.
  std::optional<double> rate;
  // The user's count of the records at the start of the input that some job has already taken. It
  // is needed where the job that now listens cannot work that out.
  std::optional<uint64_t> skip;
  // If this is set, the other fields mean nothing.
  bool shows_help = false;

  // Throws std::invalid_argument, with a message for the user.
  static CommandLine parse(std::span<const std::string_view> arguments);
};

}  // namespace streambox::send
