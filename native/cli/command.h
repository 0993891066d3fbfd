#pragma once

#include <span>
#include <string>
#include <string_view>

namespace streambox {

extern const char* const kCommandUsage;

// What the `streambox` program was asked to do.
struct Command {
  // kDoctor reports what the engine finds on this machine, and which settings should be changed.
  enum class Kind { kHelp, kDoctor, kJobs, kSavepoint, kDrain, kCancel };

  Kind kind = Kind::kHelp;
  // The id, name or checkpoint directory of the job, for a command that acts on one.
  std::string job;
  // Where a savepoint is to be written, and whether the job is to stop once it has been.
  std::string directory;
  bool stops = false;

  // Throws std::invalid_argument, with a message for the user.
  static Command parse(std::span<const std::string_view> arguments);
};

}  // namespace streambox
