#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <vector>

#include "transport/kernel_objects.h"

namespace streambox {

// A child process that plays the other end of a channel in tests and benchmarks. The destructor
// kills it.
class PeerProcess {
 public:
  explicit PeerProcess(std::vector<std::string> command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    errno = posix_spawn(&pid_, arguments[0], nullptr, nullptr, arguments.data(), environ);
    if (errno != 0) throw_errno("start a peer");
  }
  PeerProcess(const PeerProcess&) = delete;

  ~PeerProcess() {
    signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  void signal(int number) const { kill(pid_, number); }

 private:
  pid_t pid_ = 0;
};

}  // namespace streambox
