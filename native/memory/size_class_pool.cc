#include "memory/size_class_pool.h"

#include <bit>
#include <cstring>

#include "memory/poison.h"

namespace streambox {
namespace {

// The size classes are the powers of two from kMinSlabBytes up, which have even numbers, and the
// midpoints between them.
size_t class_bytes(size_t size_class) {
  const size_t power = SizeClassPool::kMinSlabBytes << (size_class / 2);
  return size_class % 2 == 0 ? power : power + power / 2;
}

size_t class_of(size_t bytes) {
  if (bytes <= SizeClassPool::kMinSlabBytes) return 0;
  const size_t power_class = 2 * std::bit_width((bytes - 1) / SizeClassPool::kMinSlabBytes);
  return bytes <= class_bytes(power_class - 1) ? power_class - 1 : power_class;
}

size_t thread_number() {
  static std::atomic<size_t> thread_count = 0;
  thread_local const size_t number = thread_count++;
  return number;
}

}  // namespace

size_t SizeClassPool::slab_bytes(size_t bytes) { return class_bytes(class_of(bytes)); }

SizeClassPool::~SizeClassPool() {
  for (size_t size_class = 0; size_class < free_lists_.size(); ++size_class) {
    const size_t bytes = class_bytes(size_class);
    while (std::byte* const block = take_cached(bytes)) huge_page_arena_.release(block, bytes);
  }
}

std::byte* SizeClassPool::take_cached(size_t bytes) {
  auto& lists = free_lists_[class_of(bytes)];
  const size_t own = thread_number();
  for (size_t stripe = own; stripe < own + kStripes; ++stripe) {
    FreeList& list = lists[stripe % kStripes];
    if (list.head.load(std::memory_order_relaxed) == nullptr) continue;
    const std::lock_guard lock(list.mutex);
    std::byte* const block = list.head.load(std::memory_order_relaxed);
    if (block == nullptr) continue;
    unpoison(block, bytes);
    std::byte* next = nullptr;
    std::memcpy(&next, block, sizeof next);
    list.head.store(next, std::memory_order_relaxed);
    cached_bytes_ -= bytes;
    return block;
  }
  return nullptr;
}

void SizeClassPool::cache(std::byte* block, size_t bytes) noexcept {
  FreeList& list = free_lists_[class_of(bytes)][thread_number() % kStripes];
  const std::lock_guard lock(list.mutex);
  std::byte* const next = list.head.load(std::memory_order_relaxed);
  std::memcpy(block, &next, sizeof next);
  poison(block, bytes);
  list.head.store(block, std::memory_order_relaxed);
  cached_bytes_ += bytes;
}

// Releases the largest cached slab. No slab can be larger than all the cached slabs together.
bool SizeClassPool::release_one() {
  for (size_t above = class_of(cached_bytes_) + 1; above > 0; --above) {
    const size_t bytes = class_bytes(above - 1);
    if (std::byte* const block = take_cached(bytes)) {
      huge_page_arena_.release(block, bytes);
      return true;
    }
  }
  return false;
}

}  // namespace streambox
