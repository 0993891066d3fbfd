#pragma once

#include <cstddef>

#include "memory/memory_tier.h"

namespace streambox {

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // Without this statement, GCC finds that a function that only prefetches has no effect, and drops
  // the calls to it.
  asm volatile("");
}

inline void prefetch_bytes(const void* start, size_t size) {
  const auto* bytes = static_cast<const char*>(start);
  for (size_t offset = 0; offset < size; offset += kCacheLineBytes) prefetch_line(bytes + offset);
  prefetch_line(bytes + size - 1);
}

// Prefetches every cache line of an object.
template <typename T>
void prefetch_object(const T* object) {
  prefetch_bytes(object, sizeof(T));
}

}  // namespace streambox
