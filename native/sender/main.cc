#include <algorithm>
#include <iostream>

#include "sender/command_line.h"
#include "sender/replay.h"

namespace streambox::send {
namespace {

std::string counted(uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void run(const CommandLine& command) {
  std::optional<Input> input;
  if (!command.load) input.emplace(command.file);
  Sender sender(command.address, command.options);
  if (sender.records_taken() > 0) {
    std::cerr << "streambox-send: the job already has " << counted(sender.records_taken(), "record")
              << " from '" << command.options.name << "', and this adds to them\n";
  }
  if (command.load) {
    generate(*command.load, command.rate, sender);
  } else {
    replay(*input, command.options.format, command.rate, sender);
  }
  const auto [rows, dead_letters] = sender.finish();
  std::cout << "The job took " << counted(rows, "row")
            << (dead_letters > 0 ? " and " + counted(dead_letters, "dead letter") : "") << ".\n";
}

}  // namespace
}  // namespace streambox::send

int main(int argc, char** argv) {
  using namespace streambox::send;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0) {
    std::cout << kUsage;
    return 0;
  }
  try {
    run(CommandLine::parse(arguments));
    return 0;
  } catch (const std::invalid_argument& error) {
    std::cerr << "streambox-send: " << error.what() << " (see --help)\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "streambox-send: " << error.what() << "\n";
    return 1;
  }
}
