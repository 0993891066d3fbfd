#pragma once

#include <cstring>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "record/bundle.h"

namespace streambox {

// A row with its window and pane, as a value that tests can keep, sort and print.
struct Element {
  Timestamp timestamp = 0;
  std::string key;
  std::string value;
  Window window;
  std::string pane;

  // NOLINTNEXTLINE(modernize-use-nullptr): objects to the compiler's own comparison with 0
  std::strong_ordering operator<=>(const Element&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Window& window);
std::ostream& operator<<(std::ostream& out, const Element& element);

// One bundle of all the elements, in a slab of at least `min_bytes`. There must be at least one
// element.
BundleRef pack(SlabAllocator& allocator, std::span<const Element> elements, size_t min_bytes = 0);

// `rows` must lie within the bundle.
std::vector<Element> unpack(const Bundle& bundle, std::span<const Row> rows);

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

template <typename T>
std::string field_of(const T& value) {
  return std::string(bytes_of(value));
}

template <typename T>
T number_in(std::string_view field) {
  T value{};
  std::memcpy(&value, field.data(), std::min(field.size(), sizeof value));
  return value;
}

// The eight-byte key whose resident key is `resident`. Given a long key's hash, it makes a key that
// collides with the long one.
std::string key_resident_at(uint64_t resident);

}  // namespace streambox
