#pragma once

#include <cstddef>

#include "kpa/kernels/kernels.h"

// Bitonic sort and merge, written once over a vector type V that holds V::kLanes entries:
//
//   V::load(from), v.store(to)
//   v.swapped<d>()             entry i trades places with entry i ^ d
//   v.ordered<d>()             the same, but only where the later entry has the smaller key
//   V::lesser(a, b)            entry by entry; a's if the keys are equal
//   V::greater(a, b)           likewise
//   V::count_less(a, b)        in how many places a has the smaller key
//
// This code is compiled with AVX2 or AVX-512 instructions. The linker keeps one copy of any inline
// function, and might choose such a copy for a processor that cannot run it. So V must have
// internal linkage, and nothing here may call, at run time, an inline function or template that is
// independent of V.

namespace streambox::kpa_internal {

// A vector is loaded by interleaving two registers of entries, the cheapest way to separate keys
// from pointers. This returns the lane in which that leaves entry `index`. The mapping only
// permutes the index's bits, so entries i and i ^ d lie in lanes l and l ^ lane_of(d).
constexpr int lane_of(int index, int lanes) { return index * 2 % lanes + index * 2 / lanes; }

// Returns a mask with a bit for each lane that holds the later entry of a pair i and i ^ distance.
constexpr int later_lanes(int distance, int lanes) {
  int mask = 0;
  for (int i = 0; i < lanes; ++i) {
    if ((i ^ distance) < i) mask |= 1 << lane_of(i, lanes);
  }
  return mask;
}

// Two vectors acting as one of twice the width, which keeps more of the processor's pipes busy.
template <typename Half>
struct Doubled {
  static constexpr int kLanes = 2 * Half::kLanes;

  Half low;
  Half high;

  static Doubled load(const KeyPointer* from) {
    return {Half::load(from), Half::load(from + Half::kLanes)};
  }
  void store(KeyPointer* to) const {
    low.store(to);
    high.store(to + Half::kLanes);
  }

  template <int kDistance>
  Doubled swapped() const {
    if constexpr (kDistance < Half::kLanes) {
      return {low.template swapped<kDistance>(), high.template swapped<kDistance>()};
    } else if constexpr (kDistance == Half::kLanes) {
      return {high, low};
    } else {
      return Doubled{high, low}.swapped<kDistance - Half::kLanes>();
    }
  }

  template <int kDistance>
  Doubled ordered() const {
    if constexpr (kDistance < Half::kLanes) {
      return {low.template ordered<kDistance>(), high.template ordered<kDistance>()};
    } else {
      const Doubled partners = swapped<kDistance>();
      return {Half::lesser(low, partners.low), Half::greater(high, partners.high)};
    }
  }

  static Doubled lesser(const Doubled& a, const Doubled& b) {
    return {Half::lesser(a.low, b.low), Half::lesser(a.high, b.high)};
  }
  static Doubled greater(const Doubled& a, const Doubled& b) {
    return {Half::greater(a.low, b.low), Half::greater(a.high, b.high)};
  }
  static int count_less(const Doubled& a, const Doubled& b) {
    return Half::count_less(a.low, b.low) + Half::count_less(a.high, b.high);
  }
};

// Sorts each group of kGroup entries, given that each group is bitonic.
template <int kGroup, typename V>
V sort_bitonic_groups(const V& entries) {
  if constexpr (kGroup == 1) {
    return entries;
  } else {
    return sort_bitonic_groups<kGroup / 2>(entries.template ordered<kGroup / 2>());
  }
}

// Sorts each group of kGroup entries. Comparing a group's halves in mirror image, rather than
// sorting one of them downwards, makes every comparator point the same way: trailing padding is
// then never out of order, and never moves.
template <int kGroup, typename V>
V sort_groups(const V& entries) {
  if constexpr (kGroup == 1) {
    return entries;
  } else {
    const V halves = sort_groups<kGroup / 2>(entries);
    return sort_bitonic_groups<kGroup / 2>(halves.template ordered<kGroup - 1>());
  }
}

template <typename V>
[[gnu::flatten]] void bitonic_sort_block(const KeyPointer* from, KeyPointer* to) {
  static_assert(V::kLanes <= kMaxBlock);
  sort_groups<V::kLanes>(V::load(from)).store(to);
}

// Merges two sorted runs. Comparing the head of one run with the reversed head of the other picks
// out the least entries of the two, in bitonic order. The next step needs only to know how many
// entries each run gave, so it does not wait for them to be sorted. The entries that were not
// picked are simply loaded again.
template <typename V>
[[gnu::flatten]] void bitonic_merge(const KeyPointer* left, const KeyPointer* left_end,
                                    const KeyPointer* right, const KeyPointer* right_end,
                                    KeyPointer* to) {
  while (left_end - left >= V::kLanes && right_end - right >= V::kLanes) {
    const V lefts = V::load(left);
    const V rights = V::load(right).template swapped<V::kLanes - 1>();
    const int from_right = V::count_less(rights, lefts);
    sort_bitonic_groups<V::kLanes>(V::lesser(lefts, rights)).store(to);
    left += V::kLanes - from_right;
    right += from_right;
    to += V::kLanes;
  }
  kScalarKernels.merge(left, left_end, right, right_end, to);
}

}  // namespace streambox::kpa_internal
