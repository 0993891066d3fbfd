#pragma once

#include "kpa/kernels/bitonic.h"

// Uses AVX-512F alone, which Intel's Knights Landing (Xeon Phi) shares with every later processor
// that has AVX-512. The including file declares the intrinsics first, real or emulated, and gets a
// private copy.

namespace streambox::kpa_internal {
namespace {

// A vector of eight KPA entries for bitonic sort and merge. swapped<d>() exchanges each entry i
// with entry i ^ d, and ordered<d>() does so only where the pair is out of order. lesser(),
// greater() and count_less() compare two vectors entry by entry.
struct Avx512 {
  static constexpr int kLanes = 8;

  __m512i keys;
  __m512i rows;

  static Avx512 load(const KeyPointer* from) {
    const __m512i front = _mm512_loadu_si512(from);
    const __m512i back = _mm512_loadu_si512(from + 4);
    return {_mm512_unpacklo_epi64(front, back), _mm512_unpackhi_epi64(front, back)};
  }
  void store(KeyPointer* to) const {
    _mm512_storeu_si512(to, _mm512_unpacklo_epi64(keys, rows));
    _mm512_storeu_si512(to + 4, _mm512_unpackhi_epi64(keys, rows));
  }

  // load() interleaves the entries, so lane_of() turns a distance between entries into one between
  // lanes.
  template <int kDistance>
  Avx512 swapped() const {
    constexpr int kFlip = lane_of(kDistance, kLanes);
    const __m512i lanes = _mm512_set_epi64(7 ^ kFlip, 6 ^ kFlip, 5 ^ kFlip, 4 ^ kFlip, 3 ^ kFlip,
                                           2 ^ kFlip, 1 ^ kFlip, kFlip);
    return {_mm512_permutexvar_epi64(lanes, keys), _mm512_permutexvar_epi64(lanes, rows)};
  }

  template <int kDistance>
  Avx512 ordered() const {
    constexpr int kLaterLanes = later_lanes(kDistance, kLanes);
    const Avx512 partners = swapped<kDistance>();
    const __m512i least = _mm512_min_epu64(keys, partners.keys);
    return with_keys(_mm512_mask_max_epu64(least, kLaterLanes, keys, partners.keys), partners);
  }

  static Avx512 lesser(const Avx512& a, const Avx512& b) {
    return a.with_keys(_mm512_min_epu64(a.keys, b.keys), b);
  }
  static Avx512 greater(const Avx512& a, const Avx512& b) {
    return a.with_keys(_mm512_max_epu64(a.keys, b.keys), b);
  }
  static int count_less(const Avx512& a, const Avx512& b) {
    return kLanes - __builtin_popcount(_mm512_cmpge_epu64_mask(a.keys, b.keys));
  }

 private:
  // Takes the row from `other` wherever the key changes. This way, computing the keys never waits
  // for a mask.
  Avx512 with_keys(__m512i new_keys, const Avx512& other) const {
    const auto unchanged = _mm512_cmpeq_epi64_mask(new_keys, keys);
    return {new_keys, _mm512_mask_blend_epi64(unchanged, other.rows, rows)};
  }
};

// Four vectors that act as one, which is the unit of both sorting and merging.
using Block = Doubled<Doubled<Avx512>>;

consteval Kernels avx512_kernels(const char* name) {
  return {.name = name,
          .block_size = Block::kLanes,
          .sort_block = bitonic_sort_block<Block>,
          .merge = bitonic_merge<Block>,
          .max_runs_to_merge = 64};
}

}  // namespace
}  // namespace streambox::kpa_internal
