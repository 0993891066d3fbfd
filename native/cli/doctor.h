#pragma once

#include <string>

#include "cli/findings.h"

namespace streambox {

// The report of `streambox doctor`: what was found, and then what to change.
std::string diagnose(const Findings& findings);

}  // namespace streambox
