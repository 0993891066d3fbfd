#include "operators/tiered_cells.h"

#include <gmock/gmock.h>

#include "testing/keyed.h"
#include "testing/scratch_directory.h"

namespace streambox {
namespace {

struct Blob {
  explicit Blob(Pool& pool) : bytes(&pool) {}

  size_t shed(SpillArea& /*area*/) const { return bytes.size(); }
  void save(std::string& out, ParkedChunks& /*parked*/) const { put_sized(out, bytes); }
  void restore(ByteReader& in, ParkedChunks& /*parked*/) { bytes = in.sized(); }

  std::pmr::string bytes;
};

TEST(TieredCells, ATaskLoadsNoMoreThanItsShareHoweverItsRowsAreDivided) {
  constexpr size_t kKeys = 64;
  constexpr size_t kKeyBytes = 256 << 10;
  SlabAllocator allocator(dram_tier(), 64 << 20);
  const ScratchDirectory directory;
  SpillArea area(directory.path, SpillPolicy::for_budget(8 << 20, 1));
  TieredCells<Blob> cells(allocator, {&area});
  std::vector<Batch::Piece> pieces;
  for (size_t number = 0; number < kKeys; ++number) {
    pieces.push_back(batch_of(allocator, {{0, field_of(number)}}, {}, {}).pieces.at(0));
    const KeyedRow& row = pieces.back().rows[0];
    auto& cell = cells->find_or_add(cells->find_or_add(row.key, row.row->key()), {}).first;
    cell.bytes.resize(kKeyBytes);
    cells->schedule(cell, {kEndOfGlobalWindow});
  }
  cells.spill();

  const size_t admitted = cells.admit(pieces, {}).size();
  EXPECT_THAT(admitted,
              testing::AllOf(testing::Ge(1), testing::Le(1 + cells.task_bytes() / kKeyBytes)));
  EXPECT_EQ(cells.take_leftovers().size(), kKeys - admitted);
}

}  // namespace
}  // namespace streambox
