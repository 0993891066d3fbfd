#include "kpa/merge_runs.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "kpa/radix_sort.h"

namespace streambox::kpa_internal {
namespace {

// Merges `runs`, none of them empty, into `to`, and returns the result; a lone run is returned
// where it lies. `scratch` is as long as `to`, and needed only for more than two runs. Going depth
// first keeps the lower levels in the cache.
KpaView merge_tree(const Kernels& kernels, std::span<const KpaView> runs, std::span<KeyPointer> to,
                   std::span<KeyPointer> scratch) {
  if (runs.size() == 1) return runs.front();

  // The runs are split so that each side has about half the entries, rather than half the runs.
  // That saves copying a long run at every level.
  size_t split = 1;
  size_t left_size = runs.front().size();
  while (split + 1 < runs.size() && 2 * left_size + runs[split].size() < to.size()) {
    left_size += runs[split++].size();
  }

  KpaView left = runs.front();
  KpaView right = runs.back();
  if (runs.size() > 2) {
    left = merge_tree(kernels, runs.first(split), scratch.first(left_size), to.first(left_size));
    right =
        merge_tree(kernels, runs.subspan(split), scratch.subspan(left_size), to.subspan(left_size));
  }
  kernels.merge(left.data(), left.data() + left.size(), right.data(), right.data() + right.size(),
                to.data());
  return to;
}

}  // namespace

void merge_runs(const Kernels& kernels, SlabAllocator& allocator, std::span<const KpaView> runs,
                std::span<KeyPointer> merged) {
  std::vector<KpaView> nonempty;
  nonempty.reserve(runs.size());
  std::copy_if(runs.begin(), runs.end(), std::back_inserter(nonempty),
               [](KpaView run) { return !run.empty(); });

  if (nonempty.size() >= 2 && nonempty.size() <= kernels.max_runs_to_merge) {
    SlabArray<KeyPointer> scratch(allocator, nonempty.size() > 2 ? merged.size() : 0);
    merge_tree(kernels, nonempty, merged, scratch);
    return;
  }
  KeyPointer* next = merged.data();
  for (KpaView run : nonempty) next = std::copy(run.begin(), run.end(), next);
  if (nonempty.size() > 1) radix_sort(kernels, allocator, merged);
}

}  // namespace streambox::kpa_internal
