#include "spill/spilled_values.h"

namespace streambox {

void SpilledValues::add(SpillArea& area, const Page& page) {
  pages_.push_back({std::make_shared<const Tile>(area.write(page.bytes)), page.count});
  size_ += page.bytes.size();
  count_ += page.count;
}

void SpilledValues::add_all(const SpilledValues& other) {
  pages_.insert(pages_.end(), other.pages_.begin(), other.pages_.end());
  size_ += other.size_;
  count_ += other.count_;
}

PagedValues::Page SpilledValues::read(uint64_t cursor) const {
  Page page;
  for (; cursor < pages_.size() && !page.is_full(); ++cursor) {
    const SpilledPage& spilled = pages_[cursor];
    page.bytes.resize(page.bytes.size() + spilled.tile->size());
    spilled.tile->read(page.bytes.data() + page.bytes.size() - spilled.tile->size());
    page.count += spilled.count;
  }
  if (cursor < pages_.size()) {
    page.next_cursor = cursor;
    pages_[cursor].tile->read_ahead();
  }
  return page;
}

}  // namespace streambox
