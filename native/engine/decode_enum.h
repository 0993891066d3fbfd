#pragma once

#include <stdexcept>
#include <string>

namespace streambox {

// For an enumeration whose values are the proto's, from 0 to `last`.
template <typename Enum>
Enum decode_enum(int value, Enum last, const char* what) {
  if (value < 0 || value > static_cast<int>(last)) {
    throw std::invalid_argument(std::string("unknown ") + what + " " + std::to_string(value));
  }
  return static_cast<Enum>(value);
}

}  // namespace streambox
