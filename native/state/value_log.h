#pragma once

#include <memory>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#include "memory/pool.h"
#include "record/parcel.h"

namespace streambox {

// Whole values, end to end. Immutable, so it may be shared between threads.
struct Chunk {
  Chunk(SlabAllocator& allocator, std::string_view values, uint32_t value_count);

  std::string_view bytes() const { return {reinterpret_cast<const char*>(slab.data()), size}; }

  Slab slab;
  size_t size;
  uint32_t count;
};

using ChunkRef = std::shared_ptr<const Chunk>;

// Encoded values, in the order they were added. All but the newest are in chunks, so a snapshot
// copies little however long the log is. Not thread-safe; borrows its pool.
class ValueLog {
 public:
  explicit ValueLog(Pool& pool) : sealed_(&pool), tail_(&pool) {}

  void add(std::string_view value) {
    tail_ += value;
    size_ += value.size();
    ++count_;
    if (++tail_count_ + tail_.size() >= kChunkBytes) seal();
  }

  // Takes all of `other`'s values, in no particular order.
  void absorb(ValueLog& other);
  void clear();

  size_t size() const { return size_; }
  size_t count() const { return count_; }

  const std::pmr::vector<ChunkRef>& chunks() const { return sealed_; }
  // The values after the last chunk.
  std::string_view tail() const { return tail_; }

  // Moves the tail into a chunk.
  void seal();

 private:
  // Just under a slab's size, so that a chunk of small values fills one.
  static constexpr size_t kChunkBytes = 4000;

  std::pmr::vector<ChunkRef> sealed_;
  std::pmr::string tail_;
  size_t size_ = 0;
  size_t count_ = 0;
  uint32_t tail_count_ = 0;
};

// Chunks, read in pages. Add them all before sharing it.
class ChunkPages final : public PagedValues {
 public:
  explicit ChunkPages(size_t page_bytes = kPageBytes) : page_bytes_(page_bytes) {}

  // A page has `header` just before the chunk's bytes.
  void add(ChunkRef chunk, std::string header = {}) {
    pieces_.push_back({std::move(header), std::move(chunk)});
  }

  Page read(uint64_t cursor) const override;

 private:
  struct Piece {
    std::string header;
    ChunkRef chunk;
  };

  const size_t page_bytes_;
  std::vector<Piece> pieces_;
};

}  // namespace streambox
