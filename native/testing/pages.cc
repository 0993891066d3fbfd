#include "testing/pages.h"

#include <algorithm>
#include <stdexcept>

#include "testing/elements.h"

namespace streambox {

PagedValues::Page read_all(const PagedValues& values) {
  PagedValues::Page all;
  do {
    const PagedValues::Page page = values.read(all.next_cursor);
    all.bytes += page.bytes;
    all.count += page.count;
    all.next_cursor = page.next_cursor;
  } while (all.next_cursor != 0);
  return all;
}

// Returns a string that is the same for every order of the values. Each value is empty, or starts
// with its own length in a byte.
std::string canonical_group(size_t count, std::string_view values) {
  std::vector<std::string_view> parts;
  while (!values.empty()) {
    const size_t size = static_cast<unsigned char>(values[0]);
    if (size == 0 || size > values.size() || parts.size() == count) {
      throw std::runtime_error("a group's values are garbled");
    }
    parts.push_back(values.substr(0, size));
    values.remove_prefix(size);
  }
  std::sort(parts.begin(), parts.end());
  std::string group = field_of(static_cast<uint32_t>(count));
  for (const std::string_view part : parts) group += part;
  return group;
}

}  // namespace streambox
