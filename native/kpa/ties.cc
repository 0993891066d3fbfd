#include "kpa/ties.h"

#include <algorithm>

namespace streambox::kpa_internal {

void sort_by_full_key(std::span<KeyPointer> tie) {
  std::sort(tie.begin(), tie.end(),
            [](const KeyPointer& a, const KeyPointer& b) { return a.row->key() < b.row->key(); });
}

}  // namespace streambox::kpa_internal
