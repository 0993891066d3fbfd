#pragma once

#include <cstdint>
#include <string_view>

namespace streambox {

// Takes as long whichever byte differs. The secret is not empty.
inline bool equal_in_constant_time(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<uint8_t>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace streambox
