#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "record/byte_io.h"

namespace streambox {

// As much as the engine knows of a Beam coder: how to find where a value ends.
struct Shape {
  enum class Kind {
    // `size` bytes.
    kFixed,
    kVarint,
    // A varint, and that many bytes.
    kLengthPrefixed,
    // Each of `parts` in turn.
    kSequence,
    // Any number of the one part.
    kIterable,
    // A byte, and the one part unless that is 0.
    kNullable,
  };

  Kind kind = Kind::kFixed;
  uint32_t size = 0;
  std::vector<Shape> parts;

  // Consumes one value and returns its bytes. Throws std::invalid_argument if they are malformed.
  std::string_view take(ByteReader& in) const;
};

// Calls `read_element` to consume each element of an iterable in Beam's encoding.
void read_iterable(ByteReader& in, const std::function<void()>& read_element);

}  // namespace streambox
