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

// Fetches a line that is about to be written. If another core has the line, a prefetch for reading
// would leave the store to wait until that core has given up its copy. GCC emits this instruction
// only for a named processor, but those that lack it ignore it.
inline void prefetch_for_writing(const void* address) {
  asm volatile("prefetchw (%0)" : : "r"(address));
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
