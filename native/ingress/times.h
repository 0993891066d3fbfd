#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "record/timestamp.h"

// The ways that records give a time. Each rounds down to a millisecond, and gives nothing for what
// is not a time or does not fit.

namespace streambox::ingress {

// A date, perhaps with a time after a T or a space, perhaps with a zone. Without one it is in UTC.
std::optional<Timestamp> from_iso_8601(std::string_view text);

std::optional<Timestamp> from_epoch(int64_t count, std::chrono::nanoseconds unit);
std::optional<Timestamp> from_epoch(double count, std::chrono::nanoseconds unit);

}  // namespace streambox::ingress
