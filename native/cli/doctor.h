#pragma once

#include <string>

#include "cli/system_info.h"

namespace streambox {

// Returns the report of `streambox doctor`: what was found, and then what to change.
std::string diagnose(const SystemInfo& info);

}  // namespace streambox
