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

// An append-only list of encoded values. All but the newest values are in immutable chunks, so a
// snapshot copies little however long the log is. Not thread-safe; borrows its pool.
class ValueLog {
 public:
  // A log of at least this size counts as long. It is spilled to tiles of its own, even if it is
  // smaller than the usual tile.
  static constexpr size_t kLongBytes = size_t{32} << 10;

  explicit ValueLog(Pool& pool) : sealed_(&pool), tail_(&pool) {}
  ValueLog(ValueLog&&) = default;
  ~ValueLog() { drop_chunks(); }

  // Appends `count` values, which `values` has end to end.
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

  // size() is the length of the values in bytes, and count() is their number.
  size_t size() const { return size_; }
  size_t count() const { return count_; }

  const std::pmr::vector<ChunkRef>& chunks() const { return sealed_; }
  // The values after the last chunk.
  std::string_view tail() const { return tail_; }

  // Moves the tail into a chunk.
  void seal();

  // Moves the values to disk if those in memory are long or would fill a tile. Returns about how
  // much memory the log then takes.
  size_t spill_values(SpillArea& area);

  // save() pins the chunks that `pinned` asks for, writes handles for them, and copies all other
  // values. restore() unpins those chunks, so the bytes can be restored only once. The log must be
  // empty before restore().
  void save(std::string& out, PinnedChunks& pinned) const;
  void restore(ByteReader& in, PinnedChunks& pinned);
  // Writes what save() would write for a log of only that value.
  static void save_one(std::string& out, std::string_view value);

 private:
  // The tail becomes a chunk at this size. It is just under a size class of slabs, so that a chunk
  // of small values fills its slab.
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
