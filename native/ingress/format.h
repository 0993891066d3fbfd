#pragma once

#include <cstdint>

namespace streambox::ingress {

// How a sender writes its records. The numbers are part of the protocol.
enum class Format : uint8_t {
  kBinary,
  kDelimited,
  kDelimitedWithoutHeader,
  kJsonLines,
  kProtobuf,
};

}  // namespace streambox::ingress
