#pragma once

#include <string>

#include "engine/status.h"

namespace streambox {

// Serialises the status as the EngineStatus message of proto/status.proto.
std::string encode_status(const EngineStatus& status);

}  // namespace streambox
