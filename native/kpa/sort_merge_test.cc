#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "kpa/instruction_set.h"
#include "kpa/merge_runs.h"
#include "kpa/radix_sort.h"
#include "kpa/test_keys.h"
#include "memory/poison.h"

namespace streambox::kpa_internal {
namespace {

using Random = std::mt19937_64;

// A distribution of keys. `key` returns the key of the entry at `index`.
struct Skew {
  const char* name;
  uint64_t (*key)(Random& random, uint64_t index);
};

constexpr uint64_t kTopBit = uint64_t{1} << 63;

constexpr Skew kSkews[] = {
    {"uniform", [](Random& r, uint64_t) -> uint64_t { return r(); }},
    {"10,000 keys", [](Random& r, uint64_t) { return scrambled_key(r, 10'000); }},
    {"100 keys", [](Random& r, uint64_t) { return scrambled_key(r, 100); }},
    {"one hot key", [](Random& r, uint64_t) -> uint64_t { return r() % 10 ? kTopBit : r(); }},
    {"long tail", [](Random& r, uint64_t) { return scrambled_key(r, uint64_t{1} << r() % 20); }},
    {"all greatest", [](Random&, uint64_t) { return UINT64_MAX; }},
    {"extremes", [](Random& r, uint64_t) -> uint64_t { return r() % 4 - 2; }},
    {"half greatest", [](Random& r, uint64_t) -> uint64_t { return r() % 2 ? UINT64_MAX : r(); }},
    {"ascending", [](Random&, uint64_t i) { return i; }},
    {"descending", [](Random&, uint64_t i) { return UINT64_MAX - i; }},
    {"times near 1970", [](Random& r, uint64_t i) -> uint64_t { return kTopBit + i - r() % 500; }},
    // Each pass of the radix sort separates only a few of these keys from the rest.
    {"powers of two", [](Random& r, uint64_t) { return uint64_t{1} << r() % 64; }},
    {"every magnitude", [](Random& r, uint64_t i) -> uint64_t { return r() >> i % 64; }},
};

// An array of entries that starts `offset` bytes past a cache line, between two guard zones that
// must not be written. Under AddressSanitizer the zones must not be read either.
class GuardedEntries {
 public:
  GuardedEntries(SlabAllocator& allocator, size_t size, size_t offset)
      : bytes_(allocator, 2 * kGuardBytes + offset + size * sizeof(KeyPointer)),
        entries_(reinterpret_cast<KeyPointer*>(&bytes_[kGuardBytes + offset]), size) {
    std::memset(bytes_.data(), kFill, bytes_.size());
    poison(bytes_.data(), bytes_.size());
    unpoison(entries_.data(), entries_.size_bytes());
  }

  ~GuardedEntries() {
    unpoison(bytes_.data(), bytes_.size());
    const auto intact = [](char byte) { return byte == kFill; };
    char* begin = reinterpret_cast<char*>(entries_.data());
    EXPECT_TRUE(std::all_of(bytes_.begin(), begin, intact)) << "wrote before the entries";
    EXPECT_TRUE(std::all_of(begin + entries_.size_bytes(), bytes_.end(), intact))
        << "wrote after the entries";
  }

  std::span<KeyPointer> entries() const { return entries_; }

 private:
  static constexpr size_t kGuardBytes = kMaxBlock * sizeof(KeyPointer);
  static constexpr char kFill = 0x5a;

  SlabArray<char> bytes_;
  std::span<KeyPointer> entries_;
};

// The parameter is the sort and merge loops for one instruction set.
class SortMergeTest : public testing::TestWithParam<const Kernels*> {
 protected:
  // Gives each entry a row of its own and a key from `skew`, and remembers that key.
  void fill(std::span<KeyPointer> entries, const Skew& skew) {
    rows_.resize(entries.size());
    keys_.resize(entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      keys_[i] = skew.key(random_, i);
      entries[i] = {keys_[i], &rows_[i]};
    }
  }

  // Whether `output` has the keys from fill() in order, and each row once with its original key.
  testing::AssertionResult is_sorted_input(KpaView output) const {
    std::vector<uint64_t> expected = keys_;
    std::sort(expected.begin(), expected.end());
    std::vector<bool> seen(keys_.size());
    for (size_t i = 0; i < output.size(); ++i) {
      if (output[i].key != expected[i]) return testing::AssertionFailure() << "wrong key at " << i;
      const size_t row =
          (reinterpret_cast<uintptr_t>(output[i].row) - reinterpret_cast<uintptr_t>(rows_.data())) /
          sizeof(Row);
      if (row >= keys_.size() || seen[row] || keys_[row] != output[i].key) {
        return testing::AssertionFailure() << "wrong row at " << i;
      }
      seen[row] = true;
    }
    return testing::AssertionSuccess();
  }

  void check_sort(const Skew& skew, size_t size, size_t offset) {
    const GuardedEntries array(allocator_, size, offset);
    fill(array.entries(), skew);
    radix_sort(*GetParam(), allocator_, array.entries());
    ASSERT_TRUE(is_sorted_input(array.entries()))
        << skew.name << ", size " << size << ", offset " << offset;
  }

  // Run i ends at ends[i].
  void check_merge(const Skew& skew, const std::vector<size_t>& ends, size_t input_offset,
                   size_t output_offset) {
    const size_t size = ends.empty() ? 0 : ends.back();
    const GuardedEntries input(allocator_, size, input_offset);
    const GuardedEntries output(allocator_, size, output_offset);
    fill(input.entries(), skew);
    merge_runs(*GetParam(), allocator_, sort_into_runs(input.entries(), ends), output.entries());
    ASSERT_TRUE(is_sorted_input(output.entries()))
        << skew.name << ", runs ending at " << testing::PrintToString(ends) << ", offsets "
        << input_offset << " and " << output_offset;
  }

  size_t any_offset() { return random_() % kCacheLineBytes / kAlignment * kAlignment; }

  std::vector<size_t> random_ends(size_t run_count, size_t size) {
    std::vector<size_t> ends(run_count, size);
    for (size_t i = 1; i < run_count; ++i) ends[i] = random_() % (size + 1);
    std::sort(ends.begin(), ends.end());
    return ends;
  }

  static constexpr size_t kAlignment = alignof(KeyPointer);

 private:
  SlabAllocator allocator_{dram_tier(), 256 << 20};
  Random random_{1};
  std::vector<Row> rows_;
  std::vector<uint64_t> keys_;
};

TEST_P(SortMergeTest, SortsEverySmallSize) {
  for (const Skew& skew : kSkews) {
    for (size_t size = 0; size <= 4 * kMaxBlock + 2; ++size) {
      check_sort(skew, size, any_offset());
    }
  }
}

TEST_P(SortMergeTest, SortsBundles) {
  for (const Skew& skew : kSkews) {
    for (size_t size : {511, 2048, 2049, 10'007}) check_sort(skew, size, any_offset());
  }
}

// The radix sort uses its widest digit for 2^17 entries. With one entry more, it makes a first pass
// with a narrow digit.
TEST_P(SortMergeTest, SortsWithTheWidestDigitAndPastIt) {
  check_sort(kSkews[0], 1 << 17, any_offset());
  check_sort(kSkews[1], (1 << 17) + 1, any_offset());
}

TEST_P(SortMergeTest, SortsAndMergesAtEveryAlignment) {
  for (size_t offset = 0; offset < kCacheLineBytes; offset += kAlignment) {
    for (size_t size : {7, 32, 33, 1000}) check_sort(kSkews[0], size, offset);
    for (size_t other = 0; other < kCacheLineBytes; other += kAlignment) {
      check_merge(kSkews[0], {101, 230}, offset, other);
    }
  }
}

TEST_P(SortMergeTest, MergesTwoRunsOfAnyLengths) {
  constexpr size_t kLengths[] = {0, 1, 7, 8, 9, 31, 32, 33, 64, 300};
  for (const Skew& skew : kSkews) {
    for (size_t left : kLengths) {
      for (size_t right : kLengths) {
        check_merge(skew, {left, left + right}, any_offset(), any_offset());
      }
    }
  }
}

TEST_P(SortMergeTest, MergesAnyNumberOfUnevenRuns) {
  const size_t limit = GetParam()->max_runs_to_merge;
  const std::vector<size_t> run_counts = {0, 1, 3, 4, 7, limit, limit + 1, 100};
  for (const Skew& skew : kSkews) {
    for (size_t run_count : run_counts) {
      // With 5 entries most runs are empty.
      for (size_t size : {5, 3000}) {
        check_merge(skew, random_ends(run_count, size), any_offset(), any_offset());
      }
    }
  }
}

std::vector<const Kernels*> kernels_to_test() {
  std::vector<const Kernels*> kernels = supported_kernels();
  kernels.push_back(&kEmulatedAvx512Kernels);
  return kernels;
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, SortMergeTest, testing::ValuesIn(kernels_to_test()),
                         [](const auto& test) { return std::string(test.param->name); });

}  // namespace
}  // namespace streambox::kpa_internal
