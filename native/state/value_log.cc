#include "state/value_log.h"

#include <algorithm>

namespace streambox {
namespace {

// The tag before each part of a saved log. Snapshots store these numbers.
enum class PartTag : uint8_t { kEnd, kValues, kPinnedChunk };

void put_values(std::string& out, std::string_view values, uint32_t count) {
  put_number(out, PartTag::kValues);
  put_varint(out, count);
  put_varint_sized(out, values);
}

}  // namespace

// The newest values are in `tail_`, and the others are in immutable chunks, `sealed_`. This moves
// the tail into a chunk. Chunks may outlive the pool, so their memory is only reported to it.
void ValueLog::seal() {
  if (tail_count_ == 0) return;
  sealed_.push_back(std::make_shared<const Chunk>(pool().allocator(), tail_, tail_count_));
  pool().add_external_bytes(sealed_.back()->held_bytes());
  tail_.clear();
  tail_.shrink_to_fit();
  tail_count_ = 0;
}

void ValueLog::absorb(ValueLog& other) {
  if (other.sealed_.size() > sealed_.size()) sealed_.swap(other.sealed_);
  sealed_.insert(sealed_.end(), other.sealed_.begin(), other.sealed_.end());
  other.sealed_.clear();
  tail_ += other.tail_;
  tail_count_ += other.tail_count_;
  size_ += other.size_;
  count_ += other.count_;
  other.clear();
  if (tail_count_ + tail_.size() >= kChunkBytes) seal();
}

void ValueLog::clear() {
  drop_chunks();
  tail_.clear();
  size_ = count_ = tail_count_ = 0;
}

size_t ValueLog::bytes_in_chunk_slabs() const {
  size_t bytes = 0;
  for (const ChunkRef& chunk : sealed_) bytes += chunk->held_bytes();
  return bytes;
}

void ValueLog::drop_chunks() {
  if (sealed_.empty()) return;
  pool().remove_external_bytes(bytes_in_chunk_slabs());
  sealed_.clear();
}

size_t ValueLog::spill_values(SpillArea& area) {
  const size_t in_memory = bytes_in_chunk_slabs() + tail_.size();
  if (in_memory < std::min(area.policy().tile_bytes, kLongBytes)) {
    return in_memory + sealed_.size() * sizeof(ChunkRef);
  }
  seal();
  std::pmr::vector<ChunkRef> spilled(&pool());
  PagedValues::Page page;
  const auto end_page = [&] {
    if (page.count > 0) {
      spilled.push_back(std::make_shared<const Chunk>(area, page.bytes, page.count));
    }
    page.bytes.clear();
    page.count = 0;
  };
  for (const ChunkRef& chunk : sealed_) {
    if (chunk->is_spilled() || page.bytes.size() + chunk->size() > PagedValues::kPageBytes) {
      end_page();
    }
    if (chunk->is_spilled()) {
      spilled.push_back(chunk);
    } else {
      page.bytes += chunk->bytes();
      page.count += chunk->count();
    }
  }
  end_page();
  drop_chunks();
  sealed_.swap(spilled);
  return sealed_.size() * sizeof(ChunkRef);
}

// A pinned chunk is kept alive by `pinned`, and only its handle is written.
void ValueLog::save(std::string& out, PinnedChunks& pinned) const {
  for (const ChunkRef& chunk : sealed_) {
    if (pinned.wants(*chunk)) {
      put_number(out, PartTag::kPinnedChunk);
      put_varint(out, pinned.pin(chunk));
    } else {
      put_values(out, chunk->bytes(), chunk->count());
    }
  }
  if (tail_count_ > 0) put_values(out, tail_, tail_count_);
  put_number(out, PartTag::kEnd);
}

void ValueLog::save_one(std::string& out, std::string_view value) {
  put_values(out, value, 1);
  put_number(out, PartTag::kEnd);
}

void ValueLog::restore(ByteReader& in, PinnedChunks& pinned) {
  for (PartTag tag{}; (tag = in.number<PartTag>()) != PartTag::kEnd;) {
    if (tag == PartTag::kValues) {
      const auto count = static_cast<uint32_t>(in.varint());
      add(in.varint_sized(), count);
      continue;
    }
    ChunkRef chunk = pinned.take(in.varint());
    // The chunk is missing if these bytes are a spilled version of a key's state, which a newer
    // version has replaced.
    if (!chunk) continue;
    seal();
    sealed_.push_back(std::move(chunk));
    pool().add_external_bytes(sealed_.back()->held_bytes());
    size_ += sealed_.back()->size();
    count_ += sealed_.back()->count();
  }
}

}  // namespace streambox
