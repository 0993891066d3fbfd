#pragma once

#include <exception>

#include "rows/scratch_arena.h"

namespace streambox {

// Says that a batch must be evaluated again in smaller parts.
class BatchTooLarge : public std::exception {};

// Limits the text that one loop over a batch's rows copies to an arena. The size of the input is no
// limit, since a join or a dictionary can give one long value to every row. Borrows the arena.
class TextLimit {
 public:
  explicit TextLimit(const ScratchArena& arena)
      : arena_(arena), max_used_bytes_(arena.used_bytes() + kMaxBytes) {}

  // Call this before making each row's text. It may throw BatchTooLarge, but not for the first row.
  void check() const {
    if (arena_.used_bytes() > max_used_bytes_) throw BatchTooLarge();
  }

 private:
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  const ScratchArena& arena_;
  const size_t max_used_bytes_;
};

}  // namespace streambox
