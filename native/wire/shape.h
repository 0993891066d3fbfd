#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "record/byte_io.h"

namespace streambox {

// The structure of a Beam coder's encoding. The engine does not decode values, so all it needs to
// know of a coder is how to find where a value ends.
struct CoderShape {
  enum class Kind {
    // A value is `size` bytes.
    kFixed,
    kVarint,
    // A value is a varint length, and that many bytes.
    kLengthPrefixed,
    // A value is one value of each of `parts` in turn.
    kSequence,
    // A value is an iterable of values of the one part.
    kIterable,
    // A value is a byte, and then a value of the one part unless that byte is 0.
    kNullable,
  };

  Kind kind = Kind::kFixed;
  uint32_t size = 0;
  std::vector<CoderShape> parts;

  // Consumes one value and returns its bytes. Throws std::invalid_argument if they are malformed.
  std::string_view take(ByteReader& in) const;
};

// Calls `read_element` to consume each element of an iterable in Beam's encoding.
void read_iterable(ByteReader& in, const std::function<void()>& read_element);

}  // namespace streambox
