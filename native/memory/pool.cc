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
// A huge page, since a large pool is read at random.
constexpr size_t kLargestSlabBytes = size_t{2} << 20;

}  // namespace

void* Pool::do_allocate(size_t bytes, [[maybe_unused]] size_t alignment) {
  assert(alignment <= kGrainBytes);
  if (bytes > kLargestSmallBytes) {
    Slab slab = allocator_.allocate(bytes, Structure::kWindows);
    count_in(slab.size());
    void* const block = slab.data();
    large_blocks_.emplace(block, std::move(slab));
    return block;
  }
  const size_t size = grains(bytes) * kGrainBytes;
  small_bytes_ += size;
  void*& free_block = free_blocks_[grains(bytes)];
  if (void* const block = free_block) {
    unpoison(block, size);
    std::memcpy(&free_block, block, sizeof free_block);
    if (free_block != nullptr) prefetch_bytes(free_block, size);
    return block;
  }
  if (uncut_bytes_ < size) {
    slabs_.push_back(allocator_.allocate(
        std::clamp(std::bit_floor(slab_bytes_ / 2), kFirstSlabBytes, kLargestSlabBytes),
        Structure::kWindows));
    slab_bytes_ += slabs_.back().size();
    uncut_bytes_ = slabs_.back().size();
  }
  uncut_bytes_ -= size;
  return slabs_.back().data() + uncut_bytes_;
}

void Pool::do_deallocate(void* block, size_t bytes, size_t /*alignment*/) {
  if (bytes > kLargestSmallBytes) {
    count_out(large_blocks_.extract(block).mapped().size());
    return;
  }
  small_bytes_ -= grains(bytes) * kGrainBytes;
  void*& free_block = free_blocks_[grains(bytes)];
  std::memcpy(block, &free_block, sizeof free_block);
  poison(block, grains(bytes) * kGrainBytes);
  free_block = block;
}

}  // namespace streambox
