#pragma once

#include "spill/spill_policy.h"
#include "testing/random.h"

namespace streambox {

// A policy that makes even a small job spill. Its spills are small and many, and they are read back
// in many ranges of keys.
inline SpillPolicy eager_spill_policy(Random& random) {
  return {.pressure_bytes = random.pick<size_t>({0, 4096, 65536}),
          .back_pressure_bytes = random.pick<size_t>({0, SIZE_MAX}),
          .min_batch_bytes = 1,
          .max_batch_bytes = random.pick<size_t>({1, 2048, 65536}),
          .tile_bytes = 512,
          .range_bytes = random.pick<size_t>({1024, 8192}),
          .max_readers = random.pick<size_t>({1, 8}),
          .max_key_bytes = random.pick<size_t>({2048, SIZE_MAX})};
}

// Like eager_spill_policy(), for a test that needs each batch of up to a thousand rows to be taken
// whole. `max_batch_bytes` also limits how many rows one task of a keyed node takes.
inline SpillPolicy whole_batch_spill_policy(Random& random) {
  SpillPolicy policy = eager_spill_policy(random);
  policy.max_batch_bytes = size_t{64} << 20;
  return policy;
}

}  // namespace streambox
