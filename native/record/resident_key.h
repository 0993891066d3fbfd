#pragma once

#include <cstdint>
#include <string_view>

#include "record/row.h"

// A resident key is the 64 bits that stand for a key in key-pointer arrays (KPAs) and hash tables,
// and it determines the key's key group. Stored state is laid out by these functions, so they must
// never change. proto/key_vectors.tsv pins their results.

namespace streambox {

// A bijection that spreads a short key over all 64 bits (the SplitMix64 finaliser).
constexpr uint64_t scramble(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

uint64_t hash_long_key(std::string_view key);

// No key's encoding is a prefix of another's, so two inline keys are equal exactly when their
// resident keys are. An inline key is one of at most eight bytes. If either key is longer, equal
// resident keys still need a comparison of the full keys.
inline uint64_t resident_key(const Row& row) {
  return row.has_inline_key() ? scramble(row.key_word) : hash_long_key(row.key());
}

inline uint64_t resident_key(std::string_view key) {
  if (key.size() > Row::kInlineBytes) return hash_long_key(key);
  uint64_t word = 0;
  key.copy(reinterpret_cast<char*>(&word), key.size());
  return scramble(word);
}

// Resident keys from `first` to `last`, inclusive.
struct KeyRange {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;
};

// Key groups are consecutive ranges of resident keys, so a sorted KPA is also sorted by key group.
constexpr uint32_t key_group(uint64_t resident, uint32_t group_count) {
  return static_cast<uint32_t>(((resident >> 32) * group_count) >> 32);
}

// Returns the smallest resident key of `group`, which must be less than `group_count`.
constexpr uint64_t first_key_of_group(uint32_t group, uint32_t group_count) {
  return (((uint64_t{group} << 32) + group_count - 1) / group_count) << 32;
}

}  // namespace streambox
