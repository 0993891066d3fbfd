#pragma once

#include <cstddef>
#include <mutex>

namespace streambox {

enum class GroupingMode { kAuto, kSort, kHash };

// Decides whether an aggregate's rows go through a hash table before the sort. Each table that is
// emptied is a sample of how far hashing shrinks the input. Where it hardly does, hashing is
// skipped for a while and then sampled again. Thread-safe.
class GroupingPolicy {
 public:
  explicit GroupingPolicy(GroupingMode mode) : mode_(mode) {}

  // Whether to hash the next `rows` rows.
  bool should_hash(size_t rows);

  // Reports a table that has been emptied: how many rows it took, and how many keys they had.
  void add_sample(size_t rows, size_t distinct_keys);

 private:
  const GroupingMode mode_;
  std::mutex mutex_;
  size_t sampled_rows_ = 0;
  size_t sampled_keys_ = 0;
  // How many more rows skip the hash table before hashing is sampled again.
  size_t rows_to_sort_ = 0;
};

}  // namespace streambox
