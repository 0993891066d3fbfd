#include "wire/shape.h"

namespace streambox {
namespace {

// Without a limit on elements that take no bytes, a few bytes of input could ask for any amount of
// work.
constexpr size_t kMaxEmptyElements = 256;

// Reads the counts of an iterable in Beam's encoding, and calls read_block(count) to consume each
// block of elements.
template <typename ReadBlock>
void read_blocks(ByteReader& in, ReadBlock read_block) {
  const auto count = static_cast<int32_t>(__builtin_bswap32(in.number<uint32_t>()));
  if (count >= 0) return read_block(count);
  // The writer did not know the iterable's length in advance, so its elements come in blocks, and
  // an empty block ends it.
  while (const uint64_t block = in.varint()) {
    if (static_cast<int64_t>(block) < 0) {
      throw std::invalid_argument("an iterable continues in state, which is not supported");
    }
    read_block(block);
  }
}

}  // namespace

std::string_view CoderShape::take(ByteReader& in) const {
  const std::string_view start = in.rest();
  switch (kind) {
    case Kind::kFixed:
      in.take(size);
      break;
    case Kind::kVarint:
      in.varint();
      break;
    case Kind::kLengthPrefixed:
      in.take(in.varint());
      break;
    case Kind::kSequence:
      for (const CoderShape& part : parts) part.take(in);
      break;
    case Kind::kIterable:
      read_blocks(in, [&](uint64_t count) {
        // Once an element takes no bytes, the rest take none either, however many are claimed.
        while (count > 0 && !parts.at(0).take(in).empty()) --count;
      });
      break;
    case Kind::kNullable:
      if (in.number<uint8_t>() != 0) parts.at(0).take(in);
      break;
  }
  return in.since(start);
}

void read_iterable(ByteReader& in, const std::function<void()>& read_element) {
  size_t empty_elements = 0;
  read_blocks(in, [&](uint64_t count) {
    for (; count > 0; --count) {
      const size_t before = in.rest().size();
      read_element();
      if (in.rest().size() == before && ++empty_elements > kMaxEmptyElements) {
        throw std::invalid_argument(
            "an iterable repeats a value of no bytes, such as the global window, over " +
            std::to_string(kMaxEmptyElements) + " times");
      }
    }
  });
}

}  // namespace streambox
