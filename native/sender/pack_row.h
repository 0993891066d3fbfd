#pragma once

#include <span>

#include "record/schema.h"
#include "record/timestamp.h"
#include "streambox/sender.h"

namespace streambox {

inline Timestamp millis_of(Sender::Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

// Replaces `packed` with the packed row. Throws std::invalid_argument if the values do not match
// the schema's fields.
void pack_row(const Schema& schema, std::span<const Sender::Value> values, std::string& packed);

}  // namespace streambox
