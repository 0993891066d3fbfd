#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "record/bundle_slice.h"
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

// In memory, unless that is short and there is a disk.
ChunkRef make_chunk(SlabAllocator& allocator, SpillArea* spill, std::string_view values,
                    uint32_t count);

// Chunks, read in pages. Add them all before sharing it.
class ChunkPages final : public PagedValues {
 public:
  void add(ChunkRef chunk) { chunks_.push_back(std::move(chunk)); }

  Page read(uint64_t cursor) const override;

 private:
  std::vector<ChunkRef> chunks_;
};

// Owns the spilled chunks of logs that are themselves on disk, where a handle stands for each. Not
// thread-safe.
class PinnedChunks {
 public:
  // A snapshot shares the chunks that are in memory too.
  enum class Pins { kSpilled, kAll };

  explicit PinnedChunks(Pins pins = Pins::kSpilled) : pins_(pins) {}
  // Their handles count from 0.
  explicit PinnedChunks(std::vector<ChunkRef> chunks) : chunks_(std::move(chunks)) {}
  // One whose take() leaves `others` as they are, and gives null for a handle that is spent.
  static PinnedChunks view_of(const PinnedChunks& others) {
    PinnedChunks view;
    view.viewed_ = &others;
    return view;
  }

  bool is_for_snapshot() const { return pins_ == Pins::kAll; }
  bool wants(const Chunk& chunk) const { return is_for_snapshot() || chunk.is_spilled(); }

  // If so, what was saved with it has bytes that only this job can read, and so cannot be copied
  // into a snapshot as it is.
  bool was_ever_used() const { return has_local_bytes_ || !chunks_.empty(); }
  // For such bytes that are not a handle.
  void note_local_bytes() { has_local_bytes_ = true; }

  uint64_t pin(ChunkRef chunk);
  // Throws std::invalid_argument for a handle that stands for none.
  ChunkRef take(uint64_t handle);
  // In the order of their handles. None may have been taken.
  std::vector<ChunkRef> take_all() { return std::exchange(chunks_, {}); }

  // The size of all the chunks that have been taken.
  size_t taken_bytes() const { return taken_bytes_; }

 private:
  Pins pins_ = Pins::kSpilled;
  const PinnedChunks* viewed_ = nullptr;
  std::vector<ChunkRef> chunks_;
  std::vector<uint64_t> free_handles_;
  size_t taken_bytes_ = 0;
  bool has_local_bytes_ = false;
};

}  // namespace streambox
