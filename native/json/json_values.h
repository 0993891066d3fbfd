#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

#include "json/iso_times.h"
#include "json/json_schema.h"

// The rules by which Beam's RowJson takes a JSON value for a field. They do not depend on how the
// record was parsed.

namespace streambox {

// Returns whether a FLOAT or a DOUBLE takes the number. Beam takes an integer only if it fits in 32
// bits, even for a double. It takes a number for a float only if nothing is lost, so it refuses
// 0.1.
inline bool takes_real(FieldType type, double real, bool is_integer) {
  if (is_integer && (real < INT32_MIN || real > INT32_MAX)) return false;
  return type != FieldType::kFloat ||
         (std::abs(real) <= std::numeric_limits<float>::max() && static_cast<float>(real) == real);
}

// Returns the value of a string for a field of a time type, or nothing if Beam's is not certain. A
// local date-time is never a column, so its value is arbitrary.
inline std::optional<int64_t> time_of(std::string_view text, const JsonSchema::Node& field,
                                      const JsonFormat& format) {
  if (field.kind == JsonField::Kind::kLocalDateTime) {
    return is_iso_local_date_time(text) ? std::optional<int64_t>(0) : std::nullopt;
  }
  if (field.type == FieldType::kDateTime) return parse_iso_instant(text, format.default_offset);
  return field.type == FieldType::kDate ? parse_iso_date(text) : parse_iso_time(text);
}

}  // namespace streambox
