#include "kpa/grouping.h"

#include <algorithm>

namespace streambox {

void sort(SlabAllocator& /*allocator*/, Kpa& kpa) {
  std::sort(kpa.entries.begin(), kpa.entries.end(), [](auto a, auto b) { return a.key < b.key; });
}

Kpa merge(SlabAllocator& allocator, const Kpa& left, const Kpa& right) {
  assert(left.column == right.column);
  const KpaView runs[] = {left.view(), right.view()};
  Kpa merged{merge(allocator, runs), left.bundles, left.column};
  // Parts of one bundle often meet again, and the list must not grow each time they do.
  std::vector<BundleRef>& bundles = merged.bundles;
  bundles.insert(bundles.end(), right.bundles.begin(), right.bundles.end());
  std::sort(bundles.begin(), bundles.end());
  bundles.erase(std::unique(bundles.begin(), bundles.end()), bundles.end());
  return merged;
}

SlabArray<KeyPointer> merge(SlabAllocator& allocator, std::span<const KpaView> runs) {
  size_t size = 0;
  for (KpaView run : runs) size += run.size();
  SlabArray<KeyPointer> merged(allocator, size);
  KeyPointer* next = merged.data();
  for (KpaView run : runs) next = std::copy(run.begin(), run.end(), next);
  std::sort(merged.begin(), merged.end(), [](auto a, auto b) { return a.key < b.key; });
  return merged;
}

KpaView key_range(KpaView sorted, uint64_t first_key, uint64_t last_key) {
  const auto begin = std::partition_point(
      sorted.begin(), sorted.end(), [=](const KeyPointer& entry) { return entry.key < first_key; });
  const auto end = std::partition_point(
      begin, sorted.end(), [=](const KeyPointer& entry) { return entry.key <= last_key; });
  return {begin, end};
}

}  // namespace streambox
