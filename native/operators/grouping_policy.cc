#include "operators/grouping_policy.h"

#include <algorithm>

namespace streambox {
namespace {

constexpr size_t kRowsPerDecision = 256 << 10;
// When hashing does not pay, this many rows are sorted directly for each row that was sampled. So
// only about a tenth of the rows are hashed in vain.
constexpr size_t kSortedRowsPerSampledRow = 8;

}  // namespace

bool GroupingPolicy::should_hash(size_t rows) {
  if (mode_ != GroupingMode::kAuto) return mode_ == GroupingMode::kHash;
  const std::lock_guard lock(mutex_);
  if (rows_to_sort_ == 0) return true;
  rows_to_sort_ -= std::min(rows, rows_to_sort_);
  return false;
}

void GroupingPolicy::add_sample(size_t rows, size_t distinct_keys) {
  const std::lock_guard lock(mutex_);
  sampled_rows_ += rows;
  sampled_keys_ += distinct_keys;
  if (sampled_rows_ < kRowsPerDecision) return;
  // The table's output is sorted anyway, so hashing pays only if it removes a third of the rows.
  const bool pays = 2 * sampled_rows_ >= 3 * sampled_keys_;
  rows_to_sort_ = pays ? 0 : kSortedRowsPerSampledRow * sampled_rows_;
  sampled_rows_ = sampled_keys_ = 0;
}

}  // namespace streambox
