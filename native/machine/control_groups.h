#pragma once

#include <algorithm>
#include <optional>

#include "machine/system_files.h"

namespace streambox {

// Returns the tightest memory limit of this process's control group and its ancestors, in cgroup
// version 1 or 2, or nothing if there is no limit. /sys and /proc are read under `root`.
// Thread-safe.
inline std::optional<size_t> container_memory(const std::filesystem::path& root = "/") {
  // Version 1 shows the lack of a limit as a huge number.
  constexpr size_t kUnlimited = size_t{1} << 62;
  size_t limit = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    const auto top = root / (is_unified ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    const char* const file = is_unified ? "memory.max" : "memory.limit_in_bytes";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      limit = std::min(limit, number_in_file(top / group / file).value_or(kUnlimited));
      if (!group.has_relative_path()) break;
    }
  }
  return limit < kUnlimited ? std::optional(limit) : std::nullopt;
}

}  // namespace streambox
