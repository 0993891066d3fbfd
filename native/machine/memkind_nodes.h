#pragma once

#include <optional>
#include <vector>

namespace streambox {

// Returns the NUMA nodes that the memkind library regards as high-bandwidth memory. It goes by the
// firmware's table, by recognising an Intel Knights Landing processor, or by the environment
// variable MEMKIND_HBW_NODES. Returns nothing, as opposed to an empty list, if memkind is not
// installed. Thread-safe.
std::optional<std::vector<unsigned>> memkind_hbm_nodes();

// Whether the environment variable MEMKIND_HBW_NODES is set.
bool is_hbm_named_by_user();

}  // namespace streambox
