#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/parcel.h"
#include "spill/spill_area.h"

namespace streambox {

// Whole values, end to end, in a slab or a tile that it owns. Immutable, so it may be shared
// between threads.
class Chunk {
 public:
  Chunk(SlabAllocator& allocator, std::string_view values, uint32_t count);
  Chunk(SpillArea& area, std::string_view values, uint32_t count)
      : tile_(area.write(values)), size_(values.size()), count_(count) {}

  size_t size() const { return size_; }
  uint32_t count() const { return count_; }
  bool is_spilled() const { return tile_.has_value(); }
  size_t held_bytes() const { return slab_.size(); }

  // Unless it is spilled.
  std::string_view bytes() const { return {reinterpret_cast<const char*>(slab_.data()), size_}; }
  // Returns the end of the copy. May throw SpillError.
  char* copy_to(char* out) const;
  void begin_reading() const {
    if (tile_) tile_->begin_reading();
  }

 private:
  Slab slab_;
  std::optional<Tile> tile_;
  size_t size_;
  uint32_t count_;
};

using ChunkRef = std::shared_ptr<const Chunk>;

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

// Owns the spilled chunks of logs that are themselves on disk, where a ticket stands for each. Not
// thread-safe.
class ParkedChunks {
 public:
  uint64_t park(ChunkRef chunk);
  ChunkRef take(uint64_t ticket);

  // The size of all the chunks that have been taken.
  size_t taken_bytes() const { return taken_bytes_; }

 private:
  std::vector<ChunkRef> chunks_;
  std::vector<uint64_t> free_tickets_;
  size_t taken_bytes_ = 0;
};

}  // namespace streambox
