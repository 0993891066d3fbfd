#include "state/packed_entries.h"

#include <algorithm>

namespace streambox {

size_t PackedEntries::count() const {
  size_t count = 0;
  for (size_t at = 0; at < bytes_.size(); at = end_of(at)) ++count;
  return count;
}

bool PackedEntries::append(std::string_view address, std::string_view values) {
  return write(address, values, /*replaces=*/false);
}

bool PackedEntries::replace(std::string_view address, std::string_view values) {
  return write(address, values, /*replaces=*/true);
}

// The entries lie end to end in `bytes_`, in order of address. Each is one byte for the length of
// its address, one for the length of its values, the address, and the values. Returns false, and
// changes nothing, if they would no longer fit.
bool PackedEntries::write(std::string_view address, std::string_view values, bool replaces) {
  const size_t at = lower_bound(address);
  const bool is_new = at == bytes_.size() || compare(address_at(at), address) != 0;
  const size_t old_size = is_new ? 0 : end_of(at) - at;
  const size_t kept_bytes = is_new || replaces ? 0 : values_at(at).size();
  const size_t size = kHeaderBytes + address.size() + kept_bytes + values.size();
  if (bytes_.size() - old_size + size > kMaxBytes) return false;
  if (size > old_size) bytes_.insert(at + old_size, size - old_size, '\0');
  if (size < old_size) bytes_.erase(at + size, old_size - size);
  char* const entry = bytes_.data() + at;
  entry[0] = static_cast<char>(address.size());
  entry[1] = static_cast<char>(kept_bytes + values.size());
  if (is_new) std::ranges::copy(address, entry + kHeaderBytes);
  std::ranges::copy(values, entry + size - values.size());
  return true;
}

void PackedEntries::erase(std::string_view first, std::string_view limit) {
  const size_t from = lower_bound(first);
  bytes_.erase(from, std::max(from, lower_bound(limit)) - from);
}

void PackedEntries::clear() {
  bytes_.clear();
  bytes_.shrink_to_fit();
}

}  // namespace streambox
