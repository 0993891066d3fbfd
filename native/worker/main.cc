#include <csignal>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "kpa/instruction_set.h"
#include "worker/service.h"

namespace {

void serve_until_signalled(const streambox::WorkerSettings& settings) {
  // The signals are blocked before any other thread starts, so that only this thread takes them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // With SIGXFSZ ignored, a spill file that passes `ulimit -f` fails its job and not the process.
  std::signal(SIGXFSZ, SIG_IGN);

  const std::string_view instruction_set = streambox::active_instruction_set();
  const streambox::WorkerServer server(settings);
  std::cout << "streambox-worker " STREAMBOX_RELEASE " is listening on " << settings.host << ":"
            << server.port() << " with " << server.describe() << ", " << instruction_set
            << " kernels" << std::endl;
  int signal = 0;
  sigwait(&signals, &signal);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    const auto settings = streambox::WorkerSettings::parse(arguments);
    if (settings.shows_help) {
      std::cout << streambox::kWorkerUsage;
    } else {
      serve_until_signalled(settings);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "streambox-worker: " << error.what() << "\n";
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
