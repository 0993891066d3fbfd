#pragma once

#include <stdexcept>
#include <string>

namespace streambox {

// Converts a proto's enum value to an enumeration with the same numbers, from 0 to `last`. Throws
// std::invalid_argument, naming `what`, for any other value.
template <typename Enum>
Enum decode_enum(int value, Enum last, const char* what) {
  if (value < 0 || value > static_cast<int>(last)) {
    throw std::invalid_argument(std::string("unknown ") + what + " " + std::to_string(value));
  }
  return static_cast<Enum>(value);
}

}  // namespace streambox
