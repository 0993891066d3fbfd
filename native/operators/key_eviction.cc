#include "operators/key_eviction.h"

#include <functional>

namespace streambox {

size_t select_keys_to_evict(SlabArray<EvictionCandidate>& candidates, size_t live_bytes,
                            const StateKey* must_stay, const SpillPolicy& policy) {
  // A quarter of the table stays in memory, but no more than half of what one spill task may free.
  const size_t target_bytes = std::min(live_bytes, 2 * policy.max_batch_bytes) / 4;
  // Each `sort_key` starts as the key's last use, so the most recently used keys come first. For an
  // evicted key it is then replaced by the resident key, which gives the order on disk.
  std::ranges::sort(candidates, std::greater(), &EvictionCandidate::sort_key);
  size_t remaining_bytes = 0;
  size_t evicted = 0;
  for (const EvictionCandidate candidate : candidates) {
    // A tombstone is a key with no windows, which only hides its older version on disk.
    const bool is_tombstone = candidate.bytes == 0;
    const bool is_too_large_to_move = candidate.bytes > policy.max_key_bytes;
    if (!is_tombstone &&
        (remaining_bytes < target_bytes || is_too_large_to_move || candidate.key == must_stay)) {
      remaining_bytes += candidate.bytes;
    } else {
      candidates[evicted++] = {candidate.key, candidate.key->resident(), candidate.bytes};
    }
  }
  candidates.truncate(evicted);
  std::ranges::sort(candidates, [](const EvictionCandidate& a, const EvictionCandidate& b) {
    return a.sort_key != b.sort_key ? a.sort_key < b.sort_key : a.key->bytes() < b.key->bytes();
  });
  return remaining_bytes;
}

}  // namespace streambox
