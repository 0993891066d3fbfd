#pragma once

#include <map>
#include <string>

#include "operators/sorted_runs.h"
#include "spill/spilled_values.h"

namespace streambox {

// Values that are kept on disk by key, apart from any run, so that merging never has to read them.
// A key may have other values in rows. Not thread-safe; borrows the area.
class LargeGroups {
 public:
  explicit LargeGroups(SpillArea& area) : area_(area) {}

  // `group` has rows of one key.
  bool contains(KpaView group) const;
  void add(KpaView group);
  void add(std::string_view key, const PagedValues::Page& values) {
    groups_[{resident_key(key), std::string(key)}].add(area_, values);
  }

  template <typename OnGroup>
  void for_each(OnGroup on_group) const {
    for (const auto& [keys, values] : groups_) on_group(keys.second, values);
  }

  // Shares those of the other's that are in the range.
  void add_all(const LargeGroups& other, KeyRange range);

  // The most that writing them all as results can take.
  size_t result_bytes() const;
  void write_results(SlabAllocator& allocator, const WindowOutput& out) const;

 private:
  SpillArea& area_;
  // By resident key and key.
  std::map<std::pair<uint64_t, std::string>, SpilledValues> groups_;
};

}  // namespace streambox
