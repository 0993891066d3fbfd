#pragma once

#include <memory>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#include "memory/pool.h"
#include "record/byte_io.h"
#include "state/chunk.h"

namespace streambox {

// Encoded values, in the order they were added. All but the newest are in chunks, so a snapshot
// copies little however long the log is. Not thread-safe; borrows its pool.
class ValueLog {
 public:
  // A log of this size is worth a place of its own on disk, however large tiles are.
  static constexpr size_t kLongBytes = size_t{32} << 10;

  explicit ValueLog(Pool& pool) : sealed_(&pool), tail_(&pool) {}
  ValueLog(ValueLog&&) = default;
  ~ValueLog() { drop_chunks(); }

  // `count` of them, end to end.
  void add(std::string_view values, uint32_t count = 1) {
    tail_ += values;
    size_ += values.size();
    count_ += count;
    tail_count_ += count;
    if (tail_count_ + tail_.size() >= kChunkBytes) seal();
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

  // Moves the values to disk if they are long or would fill a tile. Returns the memory that it then
  // takes.
  size_t spill_values(SpillArea& area);

  // What save() writes can be restored once, into an empty log.
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);
  // What save() would write for a log of that one value.
  static void save_one(std::string& out, std::string_view value);

 private:
  // Just under a slab's size, so that a chunk of small values fills one.
  static constexpr size_t kChunkBytes = 4000;

  Pool& pool() const { return *static_cast<Pool*>(tail_.get_allocator().resource()); }
  size_t bytes_in_chunk_slabs() const;
  void drop_chunks();

  std::pmr::vector<ChunkRef> sealed_;
  std::pmr::string tail_;
  size_t size_ = 0;
  size_t count_ = 0;
  uint32_t tail_count_ = 0;
};

}  // namespace streambox
