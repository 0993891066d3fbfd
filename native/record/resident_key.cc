#include "record/resident_key.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace streambox {

uint64_t hash_long_key(std::string_view key) { return XXH3_64bits(key.data(), key.size()); }

}  // namespace streambox
