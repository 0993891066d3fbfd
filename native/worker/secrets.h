#pragma once

#include <cstdint>
#include <string_view>

namespace streambox {

// Compares in a time that does not reveal which byte differs. The secret must not be empty.
inline bool equal_in_constant_time(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<uint8_t>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace streambox
