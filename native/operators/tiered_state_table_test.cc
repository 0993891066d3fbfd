#include "operators/tiered_state_table.h"

#include <gmock/gmock.h>

#include "testing/keyed.h"
#include "testing/scratch_directory.h"

namespace streambox {
namespace {

struct Blob {
  explicit Blob(Pool& pool) : bytes(&pool) {}

  size_t spill_values(SpillArea& /*area*/) const { return bytes.size(); }
  void save(std::string& out, PinnedChunks& /*parked*/) const { put_sized(out, bytes); }
  void restore(ByteReader& in, PinnedChunks& /*parked*/) { bytes = in.sized(); }

  std::pmr::string bytes;
};

TEST(TieredStateTable, ATaskLoadsNoMoreThanItsShareHoweverItsRowsAreDivided) {
  constexpr size_t kKeys = 64;
  constexpr size_t kKeyBytes = 256 << 10;
  SlabAllocator allocator(dram_tier(), 64 << 20);
  const ScratchDirectory directory;
  SpillArea area(directory.path, SpillPolicy::for_budget(8 << 20, 1));
  TieredStateTable<Blob> window_states(allocator, {&area});
  std::vector<Batch::RowRange> row_ranges;
  for (size_t number = 0; number < kKeys; ++number) {
    row_ranges.push_back(batch_of(allocator, {{0, field_of(number)}}, {}, {}).row_ranges.at(0));
    const KeyedRow& row = row_ranges.back().rows[0];
    auto& window_state =
        window_states->find_or_add(window_states->find_or_add(row.key, row.row->key()), {}).first;
    window_state.bytes.resize(kKeyBytes);
    window_states->schedule(window_state, {kEndOfGlobalWindow});
  }
  window_states.spill();

  const size_t admitted = window_states.admit(row_ranges, {}).size();
  EXPECT_THAT(admitted, testing::AllOf(testing::Ge(1),
                                       testing::Le(1 + window_states.task_bytes() / kKeyBytes)));
  EXPECT_EQ(window_states.take_leftovers().size(), kKeys - admitted);
}

}  // namespace
}  // namespace streambox
