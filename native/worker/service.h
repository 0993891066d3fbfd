#pragma once

#include <memory>

#include "worker/settings.h"

namespace streambox {

// The worker's gRPC server, with its threads, its memory and its jobs.
class WorkerServer {
 public:
  // Starts to serve. Throws std::runtime_error if it cannot listen.
  explicit WorkerServer(const WorkerSettings& settings);
  // Fails the jobs that are running, and waits until they are gone.
  ~WorkerServer();

  int port() const;
  // Describes the worker's processors and memory, for a person to read.
  std::string describe() const;

 private:
  class Service;
  std::unique_ptr<Service> service_;
};

}  // namespace streambox
