#include <iostream>
#include <vector>

#include "load.h"

int main(int count, char** values) {
  const std::vector<std::string> words(values + 1, values + count);
  const auto is = [&](const char* mode, size_t size) {
    return words.size() == size && words[0] == mode;
  };
  try {
    if (is("fused", 2)) {
      streambox::load::run_fused_ysb(std::stoull(words[1]));
    } else if (is("ysb", 4)) {
      streambox::load::send_ysb(words[1], std::stoull(words[2]), std::stoull(words[3]));
    } else if (is("quotes", 5)) {
      streambox::load::send_quotes(words[1], static_cast<uint32_t>(std::stoul(words[4])),
                                   std::stoull(words[2]), std::stoull(words[3]));
    } else {
      std::cerr << "usage: ingress_load fused RECORDS | ysb ADDRESS RECORDS RATE"
                   " | quotes ADDRESS RECORDS RATE FEEDS\n";
      return 2;
    }
  } catch (const std::exception& error) {
    std::cerr << "ingress_load: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
