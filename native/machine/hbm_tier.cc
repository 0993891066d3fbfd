#include "machine/hbm_tier.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "machine/node_mask.h"

namespace streambox {

// The NUMA node is only preferred, because binding to a full node would get the process killed.
// Once every page has been touched, MPOL_MF_STRICT reports whether they all landed on the node.
std::byte* HbmTier::acquire(size_t bytes) {
  std::byte* const block = map_pages(bytes);
  if (block == nullptr) return nullptr;
  NodeMask mask;
  mask.add(node_);
  const auto prefer = [&](unsigned flags) {
    return syscall(SYS_mbind, block, bytes, MPOL_PREFERRED, mask.words(), NodeMask::kNodes,
                   flags) == 0;
  };
  if (prefer(0)) {
    for (size_t offset = 0; offset < bytes; offset += kSmallPageBytes) {
      *static_cast<volatile std::byte*>(block + offset) = std::byte{0};
    }
    if (prefer(MPOL_MF_STRICT)) return block;
  }
  unmap_pages(block, bytes);
  return nullptr;
}

size_t HbmTier::free_bytes() const {
  std::ifstream meminfo("/sys/devices/system/node/node" + std::to_string(node_) + "/meminfo");
  size_t kibibytes = 0;
  for (std::string word; meminfo >> word;) {
    if (word == "MemFree:" && meminfo >> kibibytes) break;
  }
  return kibibytes << 10;
}

}  // namespace streambox
