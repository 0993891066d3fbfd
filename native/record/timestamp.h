#pragma once

#include <cstdint>

namespace streambox {

// Event time in milliseconds since 1970, with Beam's bounds.
using Timestamp = int64_t;

inline constexpr Timestamp kMinTimestamp = INT64_MIN / 1000;
inline constexpr Timestamp kMaxTimestamp = INT64_MAX / 1000;
inline constexpr Timestamp kEndOfGlobalWindow = kMaxTimestamp - 24 * 60 * 60 * 1000;

}  // namespace streambox
