#include "state/value_log.h"

#include <algorithm>

namespace streambox {

Chunk::Chunk(SlabAllocator& allocator, std::string_view values, uint32_t value_count)
    : slab(allocator.allocate(values.size())), size(values.size()), count(value_count) {
  std::ranges::copy(values, reinterpret_cast<char*>(slab.data()));
}

void ValueLog::seal() {
  if (tail_count_ == 0) return;
  SlabAllocator& allocator = static_cast<Pool*>(tail_.get_allocator().resource())->allocator();
  sealed_.push_back(std::make_shared<const Chunk>(allocator, tail_, tail_count_));
  tail_.clear();
  tail_.shrink_to_fit();
  tail_count_ = 0;
}

void ValueLog::absorb(ValueLog& other) {
  if (other.sealed_.size() > sealed_.size()) sealed_.swap(other.sealed_);
  sealed_.insert(sealed_.end(), other.sealed_.begin(), other.sealed_.end());
  tail_ += other.tail_;
  tail_count_ += other.tail_count_;
  size_ += other.size_;
  count_ += other.count_;
  other.clear();
  if (tail_count_ + tail_.size() >= kChunkBytes) seal();
}

void ValueLog::clear() {
  sealed_.clear();
  tail_.clear();
  size_ = count_ = tail_count_ = 0;
}

PagedValues::Page ChunkPages::read(uint64_t cursor) const {
  Page page;
  for (; cursor < pieces_.size() && page.bytes.size() + page.count < page_bytes_; ++cursor) {
    const Piece& piece = pieces_[cursor];
    page.bytes += piece.header;
    page.bytes += piece.chunk->bytes();
    page.count += piece.chunk->count;
  }
  if (cursor < pieces_.size()) page.next_cursor = cursor;
  return page;
}

}  // namespace streambox
