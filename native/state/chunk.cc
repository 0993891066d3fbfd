#include "state/chunk.h"

#include <algorithm>
#include <stdexcept>

namespace streambox {

Chunk::Chunk(SlabAllocator& allocator, std::string_view values, uint32_t count)
    : slab_(allocator.allocate(values.size(), Structure::kWindows)),
      size_(values.size()),
      count_(count) {
  std::ranges::copy(values, reinterpret_cast<char*>(slab_.data()));
}

char* Chunk::copy_to(char* out) const {
  if (!tile_) return std::ranges::copy(bytes(), out).out;
  tile_->read(out);
  return out + size_;
}

// Values are on disk for want of memory, so they make pages of the usual size at most.
PagedValues::Page ChunkPages::read(uint64_t cursor) const {
  Page page;
  size_t spilled_bytes = 0;
  for (; cursor < pieces_.size() && page.bytes.size() + page.count < page_bytes_ &&
         spilled_bytes < kPageBytes;
       ++cursor) {
    const auto& [header, chunk] = pieces_[cursor];
    page.bytes += header;
    page.bytes.resize(page.bytes.size() + chunk->size());
    chunk->copy_to(page.bytes.data() + page.bytes.size() - chunk->size());
    page.count += chunk->count();
    if (chunk->is_spilled()) spilled_bytes += chunk->size();
  }
  if (cursor < pieces_.size()) {
    page.next_cursor = cursor;
    pieces_[cursor].chunk->begin_reading();
  }
  return page;
}

uint64_t ParkedChunks::park(ChunkRef chunk) {
  if (free_tickets_.empty()) {
    chunks_.push_back(std::move(chunk));
    return chunks_.size() - 1;
  }
  const uint64_t ticket = free_tickets_.back();
  free_tickets_.pop_back();
  chunks_[ticket] = std::move(chunk);
  return ticket;
}

ChunkRef ParkedChunks::take(uint64_t ticket) {
  if (viewed_ != nullptr) return viewed_->chunks_.at(ticket);
  if (ticket >= chunks_.size() || !chunks_[ticket]) {
    throw std::invalid_argument("a log names a chunk that is not there");
  }
  free_tickets_.push_back(ticket);
  taken_bytes_ += chunks_[ticket]->size();
  return std::move(chunks_[ticket]);
}

}  // namespace streambox
