#include "spill/spilled_values.h"

namespace streambox {

void SpilledValues::add(SpillArea& area, const Page& page) {
  pieces_.push_back({std::make_shared<const Tile>(area.write(page.bytes)), page.count});
  size_ += page.bytes.size();
  count_ += page.count;
}

void SpilledValues::add_all(const SpilledValues& other) {
  pieces_.insert(pieces_.end(), other.pieces_.begin(), other.pieces_.end());
  size_ += other.size_;
  count_ += other.count_;
}

PagedValues::Page SpilledValues::read(uint64_t cursor) const {
  Page page;
  for (; cursor < pieces_.size() && !page.is_full(); ++cursor) {
    const Piece& piece = pieces_[cursor];
    page.bytes.resize(page.bytes.size() + piece.tile->size());
    piece.tile->read(page.bytes.data() + page.bytes.size() - piece.tile->size());
    page.count += piece.count;
  }
  if (cursor < pieces_.size()) {
    page.next_cursor = cursor;
    pieces_[cursor].tile->begin_reading();
  }
  return page;
}

}  // namespace streambox
