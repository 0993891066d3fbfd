#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Finds and controls this user's jobs on this machine, each through its Unix socket. The Java
// runner's ControlSocket is the server. These functions throw std::runtime_error with a message for
// the user.

namespace streambox {

struct RunningJob {
  std::filesystem::path socket;
  std::string name;
  // The directory is empty if the job takes no checkpoints.
  std::string checkpoint_directory;

  std::string id() const { return socket.filename(); }
};

// Lists the running jobs, and removes the sockets that killed jobs have left behind.
std::vector<RunningJob> running_jobs();

// Finds the one job that has `wanted` as its id, its name or its checkpoint directory.
RunningJob find_job(const std::string& wanted);

// Sends the job a request, and waits for the answer however long that takes. `words` are the
// request's name, such as "savepoint", and then its arguments.
std::string send_request(const RunningJob& job, const std::vector<std::string>& words);

}  // namespace streambox
