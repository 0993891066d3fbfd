#pragma once

#include <filesystem>
#include <string>
#include <vector>

// This user's jobs on this machine, each reached by its socket. The Java runner's ControlSocket is
// the other half. These throw std::runtime_error with a message for that user.

namespace streambox {

struct RunningJob {
  std::filesystem::path socket;
  std::string name;
  // Empty if it takes no checkpoints.
  std::string checkpoint_directory;

  std::string id() const { return socket.filename(); }
};

// Also removes the sockets of jobs that have been killed.
std::vector<RunningJob> running_jobs();

// By its id, its name or its checkpoint directory.
RunningJob find_job(const std::string& wanted);

// Waits for the answer, however long that takes.
std::string ask(const RunningJob& job, const std::vector<std::string>& words);

}  // namespace streambox
