#include "operators/pile.h"

#include <algorithm>
#include <utility>

namespace streambox {

size_t Pile::append(std::vector<Kpa> runs) {
  size_t bytes = 0;
  for (Kpa& run : runs) {
    row_count_ += run.size();
    bytes += run.view().size_bytes();
    for (const BundleRef& bundle : run.bundles) bytes += bundle->bytes().size();
    runs_.push_back(std::move(run));
  }
  held_bytes_ += bytes;
  return bytes;
}

void Pile::add_runs(std::vector<Kpa> runs) {
  const std::lock_guard lock(mutex_);
  append(std::move(runs));
}

void Pile::add_compacted(std::vector<Kpa> runs) {
  const std::lock_guard lock(mutex_);
  compacted_bytes_ += append(std::move(runs));
}

std::vector<Kpa> Pile::take_runs() {
  const std::lock_guard lock(mutex_);
  row_count_ = held_bytes_ = compacted_bytes_ = 0;
  return std::exchange(runs_, {});
}

std::vector<Kpa> Pile::take_runs_if_grown(size_t least_bytes) {
  const std::lock_guard lock(mutex_);
  if (held_bytes_ <= std::max(least_bytes, 2 * compacted_bytes_)) return {};
  row_count_ = held_bytes_ = compacted_bytes_ = 0;
  return std::exchange(runs_, {});
}

std::unique_ptr<AggregateTable> Pile::lease_table() {
  const std::lock_guard lock(mutex_);
  if (idle_tables_.empty()) return nullptr;
  std::unique_ptr<AggregateTable> table = std::move(idle_tables_.back());
  idle_tables_.pop_back();
  return table;
}

void Pile::return_table(std::unique_ptr<AggregateTable> table) {
  const std::lock_guard lock(mutex_);
  idle_tables_.push_back(std::move(table));
}

}  // namespace streambox
