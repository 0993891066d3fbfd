#pragma once

#include <cassert>
#include <span>
#include <type_traits>
#include <utility>

#include "memory/slab_allocator.h"

namespace streambox {

// An array of trivial elements in a slab, which it owns. Elements start uninitialised.
template <typename T>
class SlabArray {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= kCacheLineBytes);

 public:
  SlabArray() = default;
  // `structure` decides which kind of memory the slab goes to. Most arrays are KPAs, or scratch
  // space for sorting, merging and routing KPAs, hence the default.
  SlabArray(SlabAllocator& allocator, size_t size, Structure structure = Structure::kKpas)
      : slab_(size == 0 ? Slab() : allocator.allocate(size * sizeof(T), structure)), size_(size) {}
  SlabArray(SlabArray&& other) noexcept
      : slab_(std::move(other.slab_)), size_(std::exchange(other.size_, 0)) {}
  SlabArray& operator=(SlabArray&& other) noexcept {
    slab_ = std::move(other.slab_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  T* data() { return reinterpret_cast<T*>(slab_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(slab_.data()); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

  // Keeps the first `size` elements, and the whole slab.
  void truncate(size_t size) {
    assert(size <= size_);
    size_ = size;
  }

 private:
  Slab slab_;
  size_t size_ = 0;
};

}  // namespace streambox
