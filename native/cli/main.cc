#include <algorithm>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "cli/doctor.h"
#include "cli/jobs.h"

namespace {

constexpr const char* kUsage = R"(Usage: streambox COMMAND

  doctor                       Prints what the engine finds on this machine, and what to change.
  jobs                         Lists your jobs on this machine.
  savepoint JOB DIR [--stop]   Writes a savepoint in a new folder within DIR, and prints its path.
                               With --stop the job then ends, having done nothing since.
  drain JOB                    Ends its sources, fires its windows, and waits for it to finish.
  cancel JOB                   Stops it where it is.

JOB is a job's id, its name or its checkpoint directory.
)";

// A name is its user's text, and must not reach the terminal as anything else.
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
  const std::vector<streambox::RunningJob> jobs = streambox::running_jobs();
  line("ID", "NAME", "CHECKPOINTS");
  for (const auto& job : jobs) line(job.id(), job.name, job.checkpoint_directory);
}

// Throws std::invalid_argument for a mistake in the command.
void run(std::vector<std::string> words) {
  const std::string command = words[0];
  const bool stops = command == "savepoint" && std::erase(words, "--stop") > 0;
  const auto takes = [&](size_t count) {
    if (words.size() > count + 1) {
      throw std::invalid_argument("unknown argument '" + words[count + 1] + "'");
    }
    if (words.size() <= count) throw std::invalid_argument(command + " needs more arguments");
  };
  if (command == "doctor") {
    takes(0);
    std::cout << "StreamBox " STREAMBOX_RELEASE "\n\n" +
                     streambox::diagnose(streambox::Findings::of_this_machine());
  } else if (command == "jobs") {
    takes(0);
    list_jobs();
  } else if (command == "savepoint") {
    takes(2);
    std::cout << streambox::ask(streambox::find_job(words[1]),
                                {stops ? "stop" : command, std::filesystem::absolute(words[2])})
              << '\n';
  } else if (command == "drain" || command == "cancel") {
    takes(1);
    std::cout << streambox::ask(streambox::find_job(words[1]), {command}) << '\n';
  } else {
    throw std::invalid_argument("unknown argument '" + command + "'");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) {
    std::cerr << kUsage;
    return 2;
  }
  if (words.back() == "--help" || words.back() == "-h") {
    std::cout << kUsage;
    return 0;
  }
  try {
    run(words);
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "streambox: " << error.what() << "\n" << kUsage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "streambox: " << error.what() << "\n";
    return 1;
  }
}
