#pragma once

#include <cstddef>

#include "memory/memory_tier.h"

namespace streambox {

inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // Without this, GCC finds that a function that only prefetches has no effect, and drops its
  // calls.
  asm volatile("");
}

// Asks for every cache line of an object.
template <typename T>
void prefetch_object(const T* object) {
  const auto* bytes = reinterpret_cast<const char*>(object);
  for (size_t offset = 0; offset < sizeof(T); offset += kCacheLineBytes) {
    prefetch_line(bytes + offset);
  }
  prefetch_line(bytes + sizeof(T) - 1);
}

}  // namespace streambox
