// The `streambox` program, which controls this user's running jobs. Its `doctor` command reports
// what the engine finds on this machine, and which settings should be changed.

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "cli/command.h"
#include "cli/doctor.h"
#include "cli/jobs.h"

namespace streambox {
namespace {

// A job's name is arbitrary text, so its control characters must not reach the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

void list_jobs() {
  const auto line = [](const std::string& id, const std::string& name, const std::string& folder) {
    std::cout << std::left << std::setw(12) << id << ' ' << std::setw(32) << printable(name) << ' '
              << printable(folder) << '\n';
  };
  const std::vector<RunningJob> jobs = running_jobs();
  line("ID", "NAME", "CHECKPOINTS");
  for (const auto& job : jobs) line(job.id(), job.name, job.checkpoint_directory);
}

void run(const Command& command) {
  const auto ask_job = [&](const std::vector<std::string>& request) {
    std::cout << send_request(find_job(command.job), request) << '\n';
  };
  switch (command.kind) {
    case Command::Kind::kHelp:
      std::cout << kCommandUsage;
      return;
    case Command::Kind::kDoctor:
      std::cout << "StreamBox " STREAMBOX_RELEASE "\n\n" + diagnose(SystemInfo::of_this_machine());
      return;
    case Command::Kind::kJobs:
      return list_jobs();
    case Command::Kind::kSavepoint:
      return ask_job(
          {command.stops ? "stop" : "savepoint", std::filesystem::absolute(command.directory)});
    case Command::Kind::kDrain:
      return ask_job({"drain"});
    case Command::Kind::kCancel:
      return ask_job({"cancel"});
  }
}

}  // namespace
}  // namespace streambox

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    std::cerr << streambox::kCommandUsage;
    return 2;
  }
  try {
    streambox::run(streambox::Command::parse(arguments));
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "streambox: " << error.what() << "\n" << streambox::kCommandUsage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "streambox: " << error.what() << "\n";
    return 1;
  }
}
