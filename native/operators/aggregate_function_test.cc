#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <random>

#include "operators/grouping.h"
#include "testing/keyed.h"
#include "testing/scratch_directory.h"

namespace streambox {
namespace {

// Aggregates whose states are larger than a word or two, in windows that fire once.
// The parameter says whether rows are sorted at once, or go through a hash table first.
class LargeStates : public testing::TestWithParam<GroupingMode> {
 protected:
  using Numbers = std::vector<int64_t>;

  // Runs a Grouping over random numbers, of which half are spilled as partial results. `value_of`
  // encodes a number as a row's value, and `result_of` gives the expected result of a key's
  // numbers.
  void check(const AggregateSpec& aggregate, const std::function<std::string(int64_t)>& value_of,
             const std::function<std::string(Numbers)>& result_of) {
    SlabAllocator allocator(dram_tier(), 64 << 20);
    const ScratchDirectory directory;
    SpillArea area(directory.path, SpillPolicy::for_budget(8 << 20, /*threads=*/1));
    Grouping grouping(allocator, {.aggregate = aggregate, .mode = GetParam()}, /*threads=*/2,
                      /*key_groups=*/8, &area);
    std::mt19937 random(3);
    const std::vector<std::string> keys = colliding_keys(20);
    std::map<std::string, Numbers> numbers{{"rare", {1}}};
    std::vector<Element> rows{{0, "rare", value_of(1)}};
    for (int bundle = 0; bundle < 4; ++bundle) {
      while (rows.size() < 1000) {
        const std::string& key = keys[random() % keys.size()];
        numbers[key].push_back(static_cast<int64_t>(random() % 100) - 50);
        rows.push_back({0, key, value_of(numbers[key].back())});
      }
      grouping.ingest(pack(allocator, std::exchange(rows, {})), /*epoch=*/0);
      if (bundle == 1) grouping.begin_spill().work({});
    }
    EXPECT_GT(area.written_bytes(), 0);

    std::vector<BundleSlice> bundle_slices;
    const std::unique_ptr<WindowFiring> firing = grouping.close(kMaxTimestamp);
    for (std::vector<Work> phase; !(phase = firing->next_phase()).empty();) {
      for (const Work& work : phase) {
        work([&](BundleSlice out) { bundle_slices.push_back(std::move(out)); });
      }
    }
    const std::vector<Element> results = elements_of(bundle_slices);
    EXPECT_EQ(results.size(), numbers.size());
    for (const Element& result : results) {
      EXPECT_EQ(to_hex(result.value), to_hex(result_of(numbers.at(result.key))));
    }
  }
};

// Columns computes several aggregates side by side. An input value has the state of each in turn,
// and a mean's state is a sum and a count.
TEST_P(LargeStates, ColumnsAreFoldedApart) {
  check(
      Columns({Aggregate::kMinInteger, Aggregate::kMean, Aggregate::kSumInteger}),
      [](int64_t number) {
        return field_of(number) + field_of(static_cast<double>(number)) + field_of(int64_t{1}) +
               field_of(number);
      },
      [](const Numbers& numbers) {
        const int64_t sum = std::reduce(numbers.begin(), numbers.end());
        return field_of(std::ranges::min(numbers)) +
               field_of(static_cast<double>(sum) / static_cast<double>(numbers.size())) +
               field_of(sum);
      });
}

TEST_P(LargeStates, ATopKeepsTheBestInOrder) {
  for (const size_t count : {1, 3, 40}) {
    for (const bool smallest : {false, true}) {
      const auto as_double = [](int64_t number) { return field_of(static_cast<double>(number)); };
      check(TopNumbers(count, smallest, /*of_doubles=*/true), as_double, [&](Numbers numbers) {
        std::ranges::sort(numbers);
        if (!smallest) std::ranges::reverse(numbers);
        numbers.resize(std::min(count, numbers.size()));
        std::string list = field_of(static_cast<uint32_t>(numbers.size()));
        for (const int64_t number : numbers) list += as_double(number);
        return list;
      });
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, LargeStates,
                         testing::Values(GroupingMode::kSort, GroupingMode::kHash));

}  // namespace
}  // namespace streambox
