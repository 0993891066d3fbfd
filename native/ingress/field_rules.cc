#include "ingress/field_rules.h"

#include "ingress/text.h"

namespace streambox::ingress {
namespace {

// Returns the least and the greatest value that the field may hold.
std::pair<int64_t, int64_t> bounds_of(const IngressSpec& spec, size_t field) {
  if (field == spec.timestamp_field) return {kMinTimestamp, kEndOfGlobalWindow - 1};
  switch (spec.schema.fields[field].type) {
    case FieldType::kByte:
      return {INT8_MIN, INT8_MAX};
    case FieldType::kInt16:
      return {INT16_MIN, INT16_MAX};
    case FieldType::kInt32:
      return {INT32_MIN, INT32_MAX};
    case FieldType::kBoolean:
      return {0, 1};
    default:
      return {INT64_MIN, INT64_MAX};
  }
}

}  // namespace

void refuse_field(const Field& field, const std::string& problem) {
  throw BadRecord("field '" + field.name + "' " + problem);
}

// A word's rank is its unsigned distance above the field's minimum, so that one comparison with
// max_rank_ checks both bounds.
WordRule::WordRule(const IngressSpec& spec, size_t field) : field_(&spec.schema.fields[field]) {
  const auto [min_value, max_value] = bounds_of(spec, field);
  min_ = static_cast<uint64_t>(min_value);
  max_rank_ = rank(max_value);
}

void WordRule::refuse(int64_t word) const {
  if (field_->type == FieldType::kFloat) refuse_field(*field_, "is a double that no FLOAT equals");
  refuse_field(*field_, "is " + std::to_string(word) + ", outside its range of " +
                            std::to_string(word_of_rank(0)) + " to " +
                            std::to_string(word_of_rank(max_rank_)));
}

std::vector<WordRule> word_rules(const IngressSpec& spec) {
  std::vector<WordRule> rules;
  for (size_t field = 0; field < spec.schema.fields.size(); ++field) {
    rules.emplace_back(spec, field);
  }
  return rules;
}

void check_bytes(const Field& field, std::string_view bytes) {
  if (field.type == FieldType::kString && !is_utf8(bytes)) {
    refuse_field(field, "is " + excerpt(bytes) + ", which is not UTF-8");
  }
}

}  // namespace streambox::ingress
