#pragma once

#include <string_view>

#include "engine/plan.h"

namespace streambox {

// Reads a serialised proto/plan.proto Plan. Throws std::invalid_argument if it is malformed or of
// another version.
Plan decode_plan(std::string_view bytes);

}  // namespace streambox
