#include <algorithm>
#include <array>

#include "kpa/grouping.h"

namespace streambox {
namespace {

KpaPart make_part(SlabAllocator& allocator, const Kpa& whole, uint64_t first_key, size_t size) {
  return {first_key, {SlabArray<KeyPointer>(allocator, size), whole.bundles, whole.column}};
}

KpaPart copy_part(SlabAllocator& allocator, const Kpa& whole, uint64_t first_key, KpaView entries) {
  KpaPart part = make_part(allocator, whole, first_key, entries.size());
  std::copy(entries.begin(), entries.end(), part.kpa.entries.begin());
  return part;
}

// Splits a KPA into kRanges consecutive key ranges of `width`, from `start`. Requires that every
// key is in one of those ranges, and that the last range is not empty. Comparing a key with each
// boundary is quicker than dividing it, and takes no branch.
template <size_t kRanges>
void split_few(SlabAllocator& allocator, const Kpa& kpa, uint64_t start, uint64_t width,
               std::vector<KpaPart>& parts) {
  // For each range, the number of keys that are in that range or a later one.
  std::array<size_t, kRanges + 1> at_or_above{kpa.size()};
  for (const KeyPointer& entry : kpa.view()) {
    for (size_t i = 1; i < kRanges; ++i) at_or_above[i] += entry.key >= start + i * width ? 1 : 0;
  }

  std::array<KeyPointer*, kRanges> next{};
  for (size_t i = 0; i < kRanges; ++i) {
    const size_t size = at_or_above[i] - at_or_above[i + 1];
    if (size == 0) continue;
    parts.push_back(make_part(allocator, kpa, start + i * width, size));
    next[i] = parts.back().kpa.entries.data();
  }

  for (const KeyPointer& entry : kpa.view()) {
    size_t range = 0;
    for (size_t i = 1; i < kRanges; ++i) range += entry.key >= start + i * width ? 1 : 0;
    *next[range]++ = entry;
  }
}

// Splits a KPA into any number of key ranges of `width`. Sorting makes the cost independent of how
// many empty ranges lie between the keys.
void split_many(SlabAllocator& allocator, const Kpa& kpa, uint64_t start, uint64_t width,
                std::vector<KpaPart>& parts) {
  Kpa sorted = copy_part(allocator, kpa, start, kpa.view()).kpa;
  sort(allocator, sorted);
  for (KpaView rest = sorted.view(); !rest.empty();) {
    const uint64_t first_key = rest.front().key - (rest.front().key - start) % width;
    const uint64_t last_key = first_key + std::min(width - 1, UINT64_MAX - first_key);
    const KpaView entries = key_range(rest, first_key, last_key);
    parts.push_back(copy_part(allocator, kpa, first_key, entries));
    rest = rest.subspan(entries.size());
  }
}

}  // namespace

std::vector<KpaPart> partition(SlabAllocator& allocator, const Kpa& kpa, uint64_t origin,
                               uint64_t width) {
  std::vector<KpaPart> parts;
  if (kpa.size() == 0) return parts;

  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const KeyPointer& entry : kpa.view()) {
    least = std::min(least, entry.key);
    greatest = std::max(greatest, entry.key);
  }
  assert(width > 0 && least >= origin);

  const uint64_t start = least - (least - origin) % width;
  // This is the index of the last range, which is one less than the number of ranges.
  switch ((greatest - start) / width) {
    case 0:
      parts.push_back(copy_part(allocator, kpa, start, kpa.view()));
      break;
    case 1:
      split_few<2>(allocator, kpa, start, width, parts);
      break;
    case 2:
      split_few<3>(allocator, kpa, start, width, parts);
      break;
    case 3:
      split_few<4>(allocator, kpa, start, width, parts);
      break;
    default:
      split_many(allocator, kpa, start, width, parts);
  }
  return parts;
}

}  // namespace streambox
