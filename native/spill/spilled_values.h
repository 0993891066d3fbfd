#pragma once

#include <memory>
#include <vector>

#include "record/bundle_slice.h"
#include "spill/spill_area.h"

namespace streambox {

// A sequence of encoded values on disk that is read in pages, with a tile for each page that was
// added. Copies of the object share the tiles. Add all the values before sharing it between
// threads. Adding and reading may throw SpillError.
class SpilledValues final : public PagedValues {
 public:
  void add(SpillArea& area, const Page& page);
  void add_all(const SpilledValues& other);

  // size() is the length of the values in bytes, and count() is their number.
  size_t size() const { return size_; }
  size_t count() const { return count_; }

  Page read(uint64_t cursor) const override;

 private:
  struct SpilledPage {
    std::shared_ptr<const Tile> tile;
    uint32_t count;
  };

  std::vector<SpilledPage> pages_;
  size_t size_ = 0;
  size_t count_ = 0;
};

}  // namespace streambox
