#include "machine/memkind_nodes.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "machine/node_mask.h"
#include "machine/shared_library.h"

namespace streambox {

// memkind has no call that lists the NUMA nodes of high-bandwidth memory. But it binds memory of
// the kind MEMKIND_HBW_ALL to all of them, so this reads the policy of one small allocation.
std::optional<std::vector<unsigned>> memkind_hbm_nodes() {
  static const SharedLibrary memkind("libmemkind.so.0");
  auto* const kind = memkind.find<void*>("MEMKIND_HBW_ALL");
  auto* const check_available = memkind.find<int(void*)>("memkind_check_available");
  auto* const allocate = memkind.find<void*(void*, size_t)>("memkind_malloc");
  auto* const release = memkind.find<void(void*, void*)>("memkind_free");
  if (!kind || !check_available || !allocate || !release) return std::nullopt;
  std::vector<unsigned> nodes;
  void* const block = check_available(*kind) == 0 ? allocate(*kind, 1) : nullptr;
  if (block == nullptr) return nodes;
  NodeMask mask;
  if (syscall(SYS_get_mempolicy, nullptr, mask.words(), NodeMask::kNodes, block, MPOL_F_ADDR) ==
      0) {
    for (unsigned node = 0; node < NodeMask::kNodes; ++node) {
      if (mask.has(node)) nodes.push_back(node);
    }
  }
  release(*kind, block);
  return nodes;
}

bool is_hbm_named_by_user() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets variables
  return std::getenv("MEMKIND_HBW_NODES") != nullptr;
}

}  // namespace streambox
