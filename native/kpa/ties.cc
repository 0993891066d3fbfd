#include "kpa/ties.h"

#include <algorithm>

namespace streambox::kpa_internal {

// `tie` is a run of entries that have the same resident key, but whose rows may have different
// keys.
void sort_by_full_key(std::span<KeyPointer> tie) {
  std::sort(tie.begin(), tie.end(),
            [](const KeyPointer& a, const KeyPointer& b) { return a.row->key() < b.row->key(); });
}

}  // namespace streambox::kpa_internal
