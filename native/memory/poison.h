#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

// In builds with AddressSanitizer, these mark and unmark memory that an allocator of ours owns but
// has not handed out, so that any access to it is reported.

namespace streambox {

inline void poison([[maybe_unused]] const void* block, [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  __asan_poison_memory_region(block, bytes);
#endif
}

inline void unpoison([[maybe_unused]] const void* block, [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(block, bytes);
#endif
}

}  // namespace streambox
