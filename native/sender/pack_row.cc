#include "sender/pack_row.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace streambox {
namespace {

// Returns the eight bytes that encode a number, a boolean or a time. Returns nothing if the value's
// type does not suit the field.
std::optional<int64_t> word_for(const Field& field, const Sender::Value& value) {
  const auto* const integer = std::get_if<int64_t>(&value);
  if (field.is_floating_point()) {
    const auto* const given = std::get_if<double>(&value);
    if (given == nullptr && integer == nullptr) return std::nullopt;
    double real = given != nullptr ? *given : static_cast<double>(*integer);
    // A value that is too large for a FLOAT is sent unchanged, for the job to refuse.
    if (field.type == FieldType::kFloat && std::abs(real) <= std::numeric_limits<float>::max()) {
      real = static_cast<float>(real);
    }
    return std::bit_cast<int64_t>(real);
  }
  if (integer != nullptr) return *integer;
  if (field.type == FieldType::kBoolean && std::holds_alternative<bool>(value)) {
    return std::get<bool>(value) ? 1 : 0;
  }
  if (field.type == FieldType::kDateTime && std::holds_alternative<Sender::Time>(value)) {
    return millis_of(std::get<Sender::Time>(value));
  }
  return std::nullopt;
}

// Appends one field to `packed`. Returns false if the value's type does not suit the field.
bool pack_field(const Field& field, const Sender::Value& value, std::string& packed) {
  const bool is_null = std::holds_alternative<std::nullopt_t>(value);
  if (field.nullable) packed += is_null ? '\0' : '\1';
  if (is_null) return field.nullable;
  if (field.is_word()) {
    const std::optional<int64_t> word = word_for(field, value);
    if (word) put_number(packed, *word);
    return word.has_value();
  }
  const auto* const bytes = std::get_if<std::string_view>(&value);
  if (bytes != nullptr) put_varint_sized(packed, *bytes);
  return bytes != nullptr;
}

}  // namespace

void pack_row(const Schema& schema, std::span<const Sender::Value> values, std::string& packed) {
  static constexpr std::array<const char*, std::variant_size_v<Sender::Value>> kKinds = {
      "null", "a bool", "an integer", "a double", "a time", "a string"};
  if (values.size() != schema.fields.size()) {
    throw std::invalid_argument("a row has " + std::to_string(values.size()) +
                                " values, and the job's schema " +
                                std::to_string(schema.fields.size()) + " fields");
  }
  packed.clear();
  for (size_t index = 0; index < values.size(); ++index) {
    const Field& field = schema.fields[index];
    if (!pack_field(field, values[index], packed)) {
      throw std::invalid_argument("field '" + field.name + "' cannot be " +
                                  kKinds[values[index].index()]);
    }
  }
}

}  // namespace streambox
