#include "record/resident_key.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "testing/elements.h"

namespace streambox {
namespace {

uint64_t resident_key_of(const std::string& key) {
  SlabAllocator allocator(dram_tier(), 1 << 20);
  const Element element{.key = key};
  return resident_key(pack(allocator, {&element, 1})->rows()[0]);
}

TEST(ResidentKey, MatchesTheFrozenVectors) {
  std::ifstream file("proto/key_vectors.tsv");
  size_t vectors = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream fields(line);
    std::vector<std::string> columns;
    for (std::string column; std::getline(fields, column, '\t');) columns.push_back(column);
    // The last three columns are the encoded key and its resident key, both in hexadecimal, and its
    // key group out of 128.
    ASSERT_EQ(columns.size(), 5) << line;
    const uint64_t resident = resident_key_of(from_hex(columns[2]));
    EXPECT_EQ(resident, std::stoull(columns[3], nullptr, 16)) << line;
    EXPECT_EQ(key_group(resident, 128), std::stoul(columns[4])) << line;
    ++vectors;
  }
  EXPECT_GT(vectors, 0) << "run this from the root of the project";
}

// key_resident_at() makes the eight-byte key that has a given resident key.
TEST(ResidentKey, AShortKeyCanCollideWithALongOne) {
  const uint64_t hash = resident_key_of("a key too long to be resident");
  EXPECT_EQ(resident_key_of(key_resident_at(hash)), hash);
}

TEST(KeyGroup, GroupsAreConsecutiveRangesThatCoverAllKeys) {
  for (const uint32_t groups : {1, 2, 3, 7, 128, 1000, 32768}) {
    EXPECT_EQ(first_key_of_group(0, groups), 0);
    EXPECT_EQ(key_group(UINT64_MAX, groups), groups - 1);
    for (uint32_t group = 1; group < groups; ++group) {
      const uint64_t first = first_key_of_group(group, groups);
      ASSERT_EQ(key_group(first, groups), group);
      ASSERT_EQ(key_group(first - 1, groups), group - 1);
    }
  }
}

}  // namespace
}  // namespace streambox
