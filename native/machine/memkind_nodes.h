#pragma once

#include <optional>
#include <vector>

namespace streambox {

// The NUMA nodes that memkind takes for HBM: by the firmware's table, by recognising a Knights
// Landing, or by MEMKIND_HBW_NODES. No list at all if memkind is not installed. Thread-safe.
std::optional<std::vector<unsigned>> memkind_hbm_nodes();

// Whether that variable is set.
bool is_hbm_named_by_user();

}  // namespace streambox
