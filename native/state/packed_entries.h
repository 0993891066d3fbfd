#pragma once

#include <memory_resource>
#include <string>
#include <string_view>

namespace streambox {

// A few short values by address, end to end and in order of address. A lone number lies within the
// object, and any more are in one block. Not thread-safe; borrows its memory.
class PackedEntries {
 public:
  // Each length is one byte.
  static constexpr size_t kMaxBytes = UINT8_MAX;

  explicit PackedEntries(std::pmr::memory_resource* memory) : bytes_(memory) {}

  std::pmr::memory_resource* memory() const { return bytes_.get_allocator().resource(); }
  bool empty() const { return bytes_.empty(); }
  size_t count() const;
  std::string_view bytes() const { return bytes_; }

  // Both return false, and change nothing, if there is no room.
  bool append(std::string_view address, std::string_view values);
  bool replace(std::string_view address, std::string_view values);

  // The addresses from `first` up to, but not including, `limit`.
  void erase(std::string_view first, std::string_view limit);
  void clear();

  // Calls on_entry(address, values) from `first` on, until it returns false. Returns false if so.
  template <typename OnEntry>
  bool scan(std::string_view first, OnEntry on_entry) const {
    for (size_t at = lower_bound(first); at < bytes_.size(); at = end_of(at)) {
      if (!on_entry(address_at(at), values_at(at))) return false;
    }
    return true;
  }

 private:
  // An entry is the length of its address, that of its values, and then both.
  static constexpr size_t kHeaderBytes = 2;

  size_t length_at(size_t at) const { return static_cast<uint8_t>(bytes_[at]); }
  size_t end_of(size_t at) const { return at + kHeaderBytes + length_at(at) + length_at(at + 1); }
  std::string_view address_at(size_t at) const {
    return {bytes_.data() + at + kHeaderBytes, length_at(at)};
  }
  std::string_view values_at(size_t at) const {
    return {bytes_.data() + at + kHeaderBytes + length_at(at), length_at(at + 1)};
  }

  size_t lower_bound(std::string_view address) const {
    size_t at = 0;
    while (!address.empty() && at < bytes_.size() && address_at(at) < address) at = end_of(at);
    return at;
  }

  bool write(std::string_view address, std::string_view values, bool replaces);

  std::pmr::string bytes_;
};

}  // namespace streambox
