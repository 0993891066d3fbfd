#include "memory/pool.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>

#include "memory/poison.h"
#include "memory/prefetch.h"

namespace streambox {
namespace {

constexpr size_t kFirstSlabBytes = size_t{2} << 10;
// Slabs grow to the size of a huge page, since a large pool is accessed at random.
constexpr size_t kMaxPoolSlabBytes = size_t{2} << 20;

}  // namespace

void* Pool::do_allocate(size_t bytes, [[maybe_unused]] size_t alignment) {
  assert(alignment <= kGranuleBytes);
  if (bytes > kMaxSmallBlockBytes) {
    Slab slab = allocator_.allocate(bytes, Structure::kWindows);
    add_external_bytes(slab.size());
    void* const block = slab.data();
    large_blocks_.emplace(block, std::move(slab));
    return block;
  }
  // A small block is a whole number of granules, the pool's unit of size. Each size has a free
  // list, which is chained through the first word of each free block.
  const size_t size = granules(bytes) * kGranuleBytes;
  small_bytes_ += size;
  void*& free_block = free_blocks_[granules(bytes)];
  if (void* const block = free_block) {
    unpoison(block, size);
    std::memcpy(&free_block, block, sizeof free_block);
    if (free_block != nullptr) prefetch_bytes(free_block, size);
    return block;
  }
  if (unused_bytes_ < size) {
    slabs_.push_back(allocator_.allocate(
        std::clamp(std::bit_floor(slab_bytes_ / 2), kFirstSlabBytes, kMaxPoolSlabBytes),
        Structure::kWindows));
    slab_bytes_ += slabs_.back().size();
    unused_bytes_ = slabs_.back().size();
  }
  unused_bytes_ -= size;
  return slabs_.back().data() + unused_bytes_;
}

void Pool::do_deallocate(void* block, size_t bytes, size_t /*alignment*/) {
  if (bytes > kMaxSmallBlockBytes) {
    remove_external_bytes(large_blocks_.extract(block).mapped().size());
    return;
  }
  small_bytes_ -= granules(bytes) * kGranuleBytes;
  void*& free_block = free_blocks_[granules(bytes)];
  std::memcpy(block, &free_block, sizeof free_block);
  poison(block, granules(bytes) * kGranuleBytes);
  free_block = block;
}

}  // namespace streambox
