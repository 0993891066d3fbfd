#include <iostream>
#include <stdexcept>
#include <vector>

#include "sender/deliver.h"

namespace streambox::send {
namespace {

void run(const CommandLine& command) {
  if (command.shows_help) {
    std::cout << kUsage;
    return;
  }
  const auto [rows, dead_letters] = deliver(command, std::cerr);
  std::cout << "The job took " << counted(rows, "row")
            << (dead_letters > 0 ? " and " + counted(dead_letters, "dead letter") : "") << ".\n";
}

}  // namespace
}  // namespace streambox::send

int main(int argc, char** argv) {
  using namespace streambox::send;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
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
