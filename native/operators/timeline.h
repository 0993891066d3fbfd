#pragma once

#include <memory_resource>
#include <set>
#include <string>
#include <utility>

#include "record/byte_io.h"

namespace streambox {

// A multiset of timestamped values, ordered by time and then by their bytes. Not thread-safe;
// borrows its memory.
class Timeline {
 public:
  struct Entry {
    Timestamp timestamp;
    std::pmr::string value;
  };

  explicit Timeline(std::pmr::memory_resource& memory) : entries_(&memory) {}

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  Timestamp earliest() const { return empty() ? kMaxTimestamp : entries_.begin()->timestamp; }
  Timestamp latest() const { return empty() ? kMinTimestamp : entries_.rbegin()->timestamp; }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  auto first_from(Timestamp timestamp) const { return entries_.lower_bound({timestamp, {}}); }

  // Adding is quickest when values arrive in order.
  void add(Timestamp timestamp, std::string_view value) {
    entries_.insert(end(), {timestamp, std::pmr::string(value, entries_.get_allocator())});
    value_bytes_ += value.size();
  }

  void drop_earliest() {
    value_bytes_ -= entries_.begin()->value.size();
    entries_.erase(entries_.begin());
  }

  // About how much memory the timeline takes.
  size_t held_bytes() const { return size() * kEntryBytes + value_bytes_; }

  void save(std::string& out) const {
    put_varint(out, size());
    for (const Entry& entry : entries_) {
      put_number(out, entry.timestamp);
      put_varint_sized(out, entry.value);
    }
  }

  void restore(ByteReader& in) {
    for (uint64_t count = in.varint(); count > 0; --count) {
      const auto timestamp = in.number<Timestamp>();
      add(timestamp, in.varint_sized());
    }
  }

 private:
  static constexpr size_t kEntryBytes = 96;

  struct Earlier {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.timestamp != b.timestamp ? a.timestamp < b.timestamp : a.value < b.value;
    }
  };

  std::pmr::multiset<Entry, Earlier> entries_;
  size_t value_bytes_ = 0;
};

}  // namespace streambox
