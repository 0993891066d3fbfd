// Every side's fields here are one number, so a result is its key and a number for each side.

#include <gmock/gmock.h>

#include <filesystem>

#include "join/cross_product.h"
#include "join/join_table.h"
#include "testing/elements.h"

namespace streambox {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr int64_t kMissing = -1;
constexpr size_t kLookAheadBytes = 1 << 20;

// A result's timestamp, its key, and the number of each side's row.
using Joined = std::vector<int64_t>;

class Pages final : public PagedValues {
 public:
  void add(std::string_view value) {
    if (pages_.back().is_full()) {
      pages_.back().next_cursor = pages_.size();
      pages_.emplace_back();
    }
    pages_.back().add(value);
  }
  Page read(uint64_t cursor) const override { return pages_.at(cursor); }

 private:
  std::vector<Page> pages_{1};
};

class JoinTest : public testing::Test {
 protected:
  void set_sides(const std::vector<bool>& is_optional) {
    const Schema number{{Field{"number", FieldType::kInt64}}};
    spec = {.key = number};
    for (const bool optional : is_optional) spec.sides.push_back({number, optional});
  }

  template <typename Visit>
  void for_each_result(JoinReader& reader, Visit visit) {
    ScratchArena arena(allocator);
    Joined joined;
    while (ColumnBatch* const batch = reader.next()) {
      arena.reset();
      const Selection rows = Selection::first(batch->size());
      std::vector<ColumnVector> columns{{batch->timestamps(rows, arena)},
                                        batch->column(0, rows, arena)};
      size_t index = 1;
      for (const JoinSpec::Side& side : spec.sides) {
        const ColumnVector numbers = columns.emplace_back(batch->column(index++, rows, arena));
        if (!side.is_optional) continue;
        const auto* has_row = batch->column(index++, rows, arena).values<int64_t>();
        for (const size_t row : rows) ASSERT_EQ(has_row[row] == 0, numbers.is_null(row));
      }
      for (const size_t row : rows) {
        joined.clear();
        for (const ColumnVector& column : columns) {
          joined.push_back(column.is_null(row) ? kMissing : column.values<int64_t>()[row]);
        }
        visit(joined);
      }
    }
  }

  std::vector<Joined> results_of(JoinReader& reader) {
    std::vector<Joined> results;
    for_each_result(reader, [&](const Joined& joined) { results.push_back(joined); });
    return results;
  }

  std::vector<Joined> join_groups(const std::vector<Element>& groups) {
    return results_of(
        *read_cross_products(spec, {BundleSlice(pack(allocator, groups))}, allocator));
  }

  static std::string tagged(int64_t side, int64_t number, Timestamp timestamp = 0) {
    return field_of(timestamp * 256 + side) + field_of(number);
  }

  static Element group(int64_t key, const std::vector<std::string>& rows) {
    Element element{99, field_of(key), field_of(static_cast<uint32_t>(rows.size()))};
    for (const std::string& row : rows) element.value += row;
    return element;
  }

  SlabAllocator allocator{dram_tier(), 4 << 20};
  JoinSpec spec;
};

TEST_F(JoinTest, GivesEveryCombinationOfAGroupsSides) {
  const std::vector<Element> groups{
      group(1, {tagged(0, 10), tagged(1, 20), tagged(0, 11), tagged(1, 21)}),
      group(2, {tagged(0, 12)}), group(3, {tagged(1, 22)}), group(4, {})};
  set_sides({false, false});
  EXPECT_THAT(join_groups(groups),
              UnorderedElementsAre(Joined{99, 1, 10, 20}, Joined{99, 1, 10, 21},
                                   Joined{99, 1, 11, 20}, Joined{99, 1, 11, 21}));
  // A trigger may give an empty pane, for which Beam's full outer join has a result too.
  set_sides({true, true});
  EXPECT_THAT(join_groups({groups.begin() + 1, groups.end()}),
              ElementsAre(Joined{99, 2, 12, kMissing}, Joined{99, 3, kMissing, 22},
                          Joined{99, 4, kMissing, kMissing}));
}

TEST_F(JoinTest, TakesTheEarliestTimestampUnlessTheGroupsIsEarlier) {
  set_sides({false, false});
  spec.takes_earliest_timestamp = true;
  EXPECT_THAT(join_groups({group(1, {tagged(0, 10, 7), tagged(1, 20, -5)}),
                           group(2, {tagged(0, 11, kMaxTimestamp), tagged(1, 21, 100)})}),
              ElementsAre(Joined{-5, 1, 10, 20}, Joined{99, 2, 11, 21}));
}

TEST_F(JoinTest, RefusesMalformedGroups) {
  set_sides({false, false});
  EXPECT_THROW(join_groups({group(1, {tagged(2, 10)})}), std::invalid_argument);
  EXPECT_THROW(join_groups({group(1, {tagged(0, 10).substr(1)})}), std::invalid_argument);
  EXPECT_THROW(join_groups({group(1, {tagged(0, 10) + "x"})}), std::invalid_argument);
  EXPECT_THROW(join_groups({{0, field_of(int64_t{1}), field_of(kPagedGroup)}}),
               std::invalid_argument);
}

TEST_F(JoinTest, JoinsAPagedGroupInBlocks) {
  // Padding makes each of the first two sides several blocks, although they have few rows.
  constexpr int64_t kRows = 100;
  std::string padding;
  put_varint_sized(padding, std::string(PagedValues::kPageBytes / 25, 'x'));
  set_sides({false, false, true});
  const auto pages = std::make_shared<Pages>();
  for (int64_t number = 0; number < kRows; ++number) {
    for (const int64_t side : {0, 1}) pages->add(tagged(side, number, 50 - number) + padding);
  }
  for (const size_t side : {0, 1}) {
    spec.sides[side].fields.fields.push_back({"", FieldType::kBytes});
  }
  spec.takes_earliest_timestamp = true;
  const std::vector<Element> marker{{99, field_of(int64_t{1}), field_of(kPagedGroup)}};
  const auto reader =
      read_cross_products(spec, {BundleSlice(pack(allocator, marker), pages)}, allocator);

  std::vector<int> times_seen(kRows * kRows);
  ScratchArena arena(allocator);
  while (ColumnBatch* const batch = reader->next()) {
    arena.reset();
    const Selection rows = Selection::first(batch->size());
    const auto* left = batch->column(1, rows, arena).values<int64_t>();
    const auto* right = batch->column(3, rows, arena).values<int64_t>();
    for (const size_t row : rows) ++times_seen.at(left[row] * kRows + right[row]);
    ASSERT_TRUE(batch->column(5, rows, arena).is_null(0));
    ASSERT_EQ(batch->timestamps(rows, arena)[0], 51 - kRows);
  }
  EXPECT_THAT(times_seen, testing::Each(1));
}

TEST_F(JoinTest, ProbesATableInMemoryOrOnDisk) {
  // Key 0 has more rows than a batch or a tile holds, and the odd keys have none.
  constexpr int64_t kHotRows = 3000;
  SpillArea spill(std::filesystem::temp_directory_path(),
                  SpillPolicy::for_budget(allocator.budget_bytes(), /*threads=*/1));
  for (const int64_t keys : {100, 60'000}) {
    for (const bool is_outer : {false, true}) {
      set_sides({false, is_outer});
      Pages rows;
      for (int64_t key = 2; key < keys; key += 2) rows.add(field_of(key) + field_of(key + 1));
      for (int64_t i = 0; i < kHotRows; ++i) rows.add(field_of(int64_t{0}) + field_of(int64_t{1}));
      std::vector<Element> probes;
      std::vector<Joined> expected;
      for (int64_t i = 0; i < 200; ++i) {
        const int64_t key = i * 997 % keys;
        probes.push_back({i, field_of(key), field_of(i)});
        const size_t count = key == 0 ? kHotRows : key % 2 == 0 || is_outer ? 1 : 0;
        expected.insert(expected.end(), count, {i, key, i, key % 2 == 0 ? key + 1 : kMissing});
      }

      const auto table = JoinTable::build(spec, rows, allocator, &spill);
      EXPECT_EQ(spill.held_bytes() > 0, keys > 100);
      for (const size_t look_ahead_bytes : {size_t{0}, size_t{2000}, kLookAheadBytes}) {
        const auto reader = table->probe({BundleSlice(pack(allocator, probes))}, look_ahead_bytes);
        EXPECT_EQ(results_of(*reader), expected);
      }
    }
  }
}

TEST_F(JoinTest, ReadsEachTileOnceForManyRowsAndSeldomForAMissingKey) {
  constexpr int64_t kKeys = 30'000;
  constexpr size_t kProbes = 5000;
  SpillArea spill(std::filesystem::temp_directory_path(),
                  SpillPolicy::for_budget(allocator.budget_bytes(), /*threads=*/1));
  set_sides({false, false});
  Pages rows;
  for (int64_t key = 0; key < kKeys; ++key) rows.add(field_of(key) + field_of(-key));
  const auto table = JoinTable::build(spec, rows, allocator, &spill);

  // Probes with keys from `first_key` on, each twice and in several bundles.
  const auto bytes_read_for = [&](int64_t first_key, size_t look_ahead_bytes) {
    std::vector<BundleSlice> slices;
    std::vector<Element> probes;
    std::vector<Joined> expected;
    for (int64_t i = 0; std::cmp_less(i, kProbes); ++i) {
      const int64_t key = first_key + i % static_cast<int64_t>(kProbes / 2);
      probes.push_back({i, field_of(key), field_of(i)});
      if (key < kKeys) expected.push_back({i, key, i, -key});
      if (probes.size() == 100) slices.emplace_back(pack(allocator, std::exchange(probes, {})));
    }
    const uint64_t before = spill.read_bytes();
    EXPECT_EQ(results_of(*table->probe(std::move(slices), look_ahead_bytes)), expected);
    return spill.read_bytes() - before;
  };
  EXPECT_THAT(bytes_read_for(0, kLookAheadBytes),
              testing::AllOf(testing::Gt(0), testing::Le(spill.held_bytes())));
  const uint64_t one_at_a_time = bytes_read_for(0, /*look_ahead_bytes=*/0);
  EXPECT_LT(bytes_read_for(kKeys, /*look_ahead_bytes=*/0), one_at_a_time / 20);
}

TEST_F(JoinTest, AnEmptyTableMatchesNothing) {
  set_sides({false, true});
  const auto table = JoinTable::build(spec, Pages(), allocator, /*spill=*/nullptr);
  const std::vector<Element> probe{{5, field_of(int64_t{1}), field_of(int64_t{2})}};
  EXPECT_THAT(results_of(*table->probe({BundleSlice(pack(allocator, probe))}, kLookAheadBytes)),
              ElementsAre(Joined{5, 1, 2, kMissing}));
}

}  // namespace
}  // namespace streambox
