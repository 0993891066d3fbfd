#include <iostream>
#include <string_view>
#include <vector>

#include "cli/doctor.h"

namespace {

constexpr const char* kUsage =
    "Usage: streambox doctor\n"
    "\n"
    "  doctor   Prints what the engine finds on this machine, and what to change.\n";

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (!arguments.empty() && (arguments.back() == "--help" || arguments.back() == "-h")) {
    std::cout << kUsage;
    return 0;
  }
  if (arguments.size() != 1 || arguments[0] != "doctor") {
    if (!arguments.empty()) {
      std::cerr << "streambox: unknown argument '" << arguments[arguments[0] == "doctor" ? 1 : 0]
                << "'\n";
    }
    std::cerr << kUsage;
    return 2;
  }
  try {
    std::cout << "StreamBox " STREAMBOX_RELEASE "\n\n" +
                     streambox::diagnose(streambox::Findings::of_this_machine());
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "streambox: " << error.what() << "\n";
    return 1;
  }
}
