#include "memory/slab_allocator.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "memory/poison.h"

namespace streambox {
namespace {

constexpr size_t kLargestBudgetBytes = size_t{1} << 60;

size_t class_bytes(size_t size_class) {
  const size_t power = SlabAllocator::kSmallestSlabBytes << (size_class / 2);
  return size_class % 2 == 0 ? power : power + power / 2;
}

size_t class_of(size_t bytes) {
  if (bytes <= SlabAllocator::kSmallestSlabBytes) return 0;
  const size_t power_class = 2 * std::bit_width((bytes - 1) / SlabAllocator::kSmallestSlabBytes);
  return bytes <= class_bytes(power_class - 1) ? power_class - 1 : power_class;
}

[[noreturn]] void throw_over_budget(size_t wanted, size_t used, size_t budget) {
  throw OutOfMemory("the memory budget of " + std::to_string(budget) + " bytes is used up (" +
                    std::to_string(used) + " in use, " + std::to_string(wanted) +
                    " more needed); raise --streamboxMemory");
}

}  // namespace

Slab::~Slab() {
  if (owner_ == nullptr) return;
  // Its user may have poisoned parts of it, as a pool does its free blocks.
  unpoison(data_, size_);
  owner_->recycle(data_, size_);
}

SlabAllocator::SlabAllocator(MemoryTier& tier, size_t budget_bytes)
    : tier_(tier), budget_bytes_(std::min(budget_bytes, kLargestBudgetBytes)) {}

SlabAllocator::~SlabAllocator() { trim_to(0); }

Slab SlabAllocator::allocate(size_t bytes) {
  if (bytes > budget_bytes_) throw_over_budget(bytes, used_bytes(), budget_bytes_);
  const size_t size_class = class_of(bytes);
  const size_t size = class_bytes(size_class);
  charge(size);
  std::byte* block = pop_free(size_class);
  if (block == nullptr) {
    trim_to(budget_bytes_);
    try {
      block = tier_.acquire(size);
      if (block == nullptr) {
        throw OutOfMemory("the system refused " + std::to_string(size) + " bytes of memory");
      }
    } catch (const OutOfMemory&) {
      used_bytes_ -= size;
      throw;
    }
  }
  return {this, block, size};
}

void SlabAllocator::charge(size_t bytes) {
  size_t used = used_bytes();
  do {
    if (used + bytes > budget_bytes_) throw_over_budget(bytes, used, budget_bytes_);
  } while (!used_bytes_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  size_t peak = peak_bytes();
  while (peak < used + bytes &&
         !peak_bytes_.compare_exchange_weak(peak, used + bytes, std::memory_order_relaxed)) {
  }
}

std::byte* SlabAllocator::pop_free(size_t size_class) {
  FreeList& list = free_lists_[size_class];
  const std::lock_guard lock(list.mutex);
  std::byte* block = list.head;
  if (block != nullptr) {
    unpoison(block, class_bytes(size_class));
    std::memcpy(&list.head, block, sizeof list.head);
    free_bytes_ -= class_bytes(size_class);
  }
  return block;
}

void SlabAllocator::trim_to(size_t held_bytes) {
  for (size_t size_class = free_lists_.size(); size_class-- > 0;) {
    while (used_bytes() + free_bytes_ > held_bytes) {
      std::byte* block = pop_free(size_class);
      if (block == nullptr) break;
      tier_.release(block, class_bytes(size_class));
    }
  }
}

void SlabAllocator::recycle(std::byte* block, size_t bytes) noexcept {
  FreeList& list = free_lists_[class_of(bytes)];
  const std::lock_guard lock(list.mutex);
  std::memcpy(block, &list.head, sizeof list.head);
  poison(block, bytes);
  list.head = block;
  free_bytes_ += bytes;
  used_bytes_ -= bytes;
}

}  // namespace streambox
