#pragma once

#include <memory_resource>
#include <string>
#include <string_view>

namespace streambox {

// A small sorted map from addresses to short values, packed end to end in one string. A single
// entry that holds one number fits within the object itself, and anything more takes one block of
// memory. Not thread-safe; borrows its memory.
class PackedEntries {
 public:
  // The limit on the whole string, which lets each length be one byte.
  static constexpr size_t kMaxBytes = UINT8_MAX;

  explicit PackedEntries(std::pmr::memory_resource* memory) : bytes_(memory) {}

  std::pmr::memory_resource* memory() const { return bytes_.get_allocator().resource(); }
  bool empty() const { return bytes_.empty(); }
  size_t count() const;
  std::string_view bytes() const { return bytes_; }

  // append() adds to the values at `address`, and replace() overwrites them. Both return false, and
  // change nothing, if the string would exceed kMaxBytes.
  bool append(std::string_view address, std::string_view values);
  bool replace(std::string_view address, std::string_view values);

  // Erases the addresses from `first` up to, but not including, `limit`.
  void erase(std::string_view first, std::string_view limit);
  void clear();

  // Calls on_entry(address, values) for each entry from the address `first` on, and stops when that
  // returns false. Returns whether it reached the end.
  template <typename OnEntry>
  bool scan(std::string_view first, OnEntry on_entry) const {
    for (size_t at = lower_bound(first); at < bytes_.size(); at = end_of(at)) {
      if (!on_entry(address_at(at), values_at(at))) return false;
    }
    return true;
  }

 private:
  // An entry is the length of its address, the length of its values, the address, and the values.
  static constexpr size_t kHeaderBytes = 2;

  size_t length_at(size_t at) const { return static_cast<uint8_t>(bytes_[at]); }
  size_t end_of(size_t at) const { return at + kHeaderBytes + length_at(at) + length_at(at + 1); }
  std::string_view address_at(size_t at) const {
    return {bytes_.data() + at + kHeaderBytes, length_at(at)};
  }
  std::string_view values_at(size_t at) const {
    return {bytes_.data() + at + kHeaderBytes + length_at(at), length_at(at + 1)};
  }

  // Orders addresses as unsigned bytes. Most are two bytes long, too few to be worth calling
  // memcmp().
  static int compare(std::string_view a, std::string_view b) {
    for (size_t i = 0; i < a.size() && i < b.size(); ++i) {
      if (a[i] != b[i]) return static_cast<uint8_t>(a[i]) - static_cast<uint8_t>(b[i]);
    }
    return a.size() < b.size() ? -1 : int{a.size() > b.size()};
  }

  size_t lower_bound(std::string_view address) const {
    size_t at = 0;
    while (!address.empty() && at < bytes_.size() && compare(address_at(at), address) < 0) {
      at = end_of(at);
    }
    return at;
  }

  bool write(std::string_view address, std::string_view values, bool replaces);

  std::pmr::string bytes_;
};

}  // namespace streambox
