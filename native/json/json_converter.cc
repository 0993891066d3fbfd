#include "json/json_converter.h"

#include <utility>

#include "json/json_values.h"

namespace streambox {

JsonConverter::JsonConverter(const JsonSchema& schema, ColumnBuilders& columns)
    : schema_(schema), columns_(columns), last_object_(schema.node_count()) {}

template <typename Value>
inline bool JsonConverter::put(const Node& node, Value value) {
  if (!node.is_column) return true;
  // The parser reuses its buffer of strings for the next record.
  if constexpr (std::is_same_v<Value, std::string_view>) value = columns_.arena().copy(value);
  columns_.set(node.column, row_, value);
  return true;
}

bool JsonConverter::put_null(const Node& node) {
  if (node.nullable && node.is_column) columns_.set_null(node.column, row_);
  return node.nullable;
}

template <typename Integer>
inline bool JsonConverter::read_integer(const Node& node, Element value) {
  int64_t integer;
  return value.get(integer) == simdjson::SUCCESS && std::in_range<Integer>(integer) &&
         put(node, integer);
}

inline bool JsonConverter::read_real(const Node& node, Element value) {
  double real;
  if (value.get(real) != simdjson::SUCCESS) return false;
  const bool is_integer = value.type() != simdjson::dom::element_type::DOUBLE;
  return takes_real(node.type, real, is_integer) && put(node, real);
}

bool JsonConverter::read_time(const Node& node, Element value) {
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS) return false;
  const std::optional<int64_t> time = time_of(text, node, schema_.format());
  return time && put(node, *time);
}

[[gnu::always_inline]] inline bool JsonConverter::read_scalar(const Node& node, Element value) {
  switch (node.type) {
    case FieldType::kByte:
      return read_integer<int8_t>(node, value);
    case FieldType::kInt16:
      return read_integer<int16_t>(node, value);
    case FieldType::kInt32:
      return read_integer<int32_t>(node, value);
    case FieldType::kInt64:
      return read_integer<int64_t>(node, value);
    case FieldType::kFloat:
    case FieldType::kDouble:
      return read_real(node, value);
    case FieldType::kBoolean:
      return value.is_bool() && put(node, int64_t{value.get_bool().value_unsafe()});
    case FieldType::kString:
      return value.is_string() && put(node, value.get_string().value_unsafe());
    case FieldType::kDateTime:
    case FieldType::kDate:
    case FieldType::kTime:
      return read_time(node, value);
    default:
      return false;
  }
}

[[gnu::always_inline]] inline bool JsonConverter::read_not_null(const Node& node, Element value) {
  if (node.kind == JsonField::Kind::kScalar) [[likely]] {
    return read_scalar(node, value);
  }
  switch (node.kind) {
    case JsonField::Kind::kRow:
      return read_row(node, value);
    case JsonField::Kind::kArray:
      return read_array(node, value);
    case JsonField::Kind::kDecimal:
      return value.is_number();
    case JsonField::Kind::kLocalDateTime:
      return read_time(node, value);
    default:
      return true;
  }
}

// Beam fails for a null in an array, even if the element's type is nullable.
bool JsonConverter::read_array(const Node& array, Element value) {
  simdjson::dom::array elements;
  if (value.get(elements) != simdjson::SUCCESS) return false;
  for (const Element element : elements) {
    if (element.is_null() || !read_not_null(array.children[0], element)) return false;
  }
  return true;
}

bool JsonConverter::read_row(const Node& row, Element value) {
  simdjson::dom::object object;
  if (value.get(object) != simdjson::SUCCESS) return false;
  const uint64_t number = ++object_count_;
  size_t found = 0;
  for (const auto [key, member] : object) {
    const size_t index = row.keys.find(key);
    if (index == KeyTable::kNoField) continue;
    const Node& field = row.children[index];
    // Of two values for one key, Beam takes the later. That is too rare to be worth undoing the
    // earlier here.
    if (std::exchange(last_object_[field.id], number) == number) return false;
    ++found;
    const bool suits = member.is_null() ? schema_.format().accepts_null && put_null(field)
                                        : read_not_null(field, member);
    if (!suits) return false;
  }
  if (found == row.children.size()) return true;
  return schema_.format().accepts_missing &&
         std::ranges::all_of(row.children, [&](const Node& field) {
           return last_object_[field.id] == number || put_null(field);
         });
}

bool JsonConverter::convert(Element record, size_t row) {
  row_ = row;
  return read_row(schema_.root(), record);
}

}  // namespace streambox
