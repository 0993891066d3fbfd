#include "json/speculative_parser.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "json/json_tokens.h"
#include "json/json_values.h"

namespace streambox {
namespace {

// These three need not check anything, since the sample is known to be valid JSON.
const char* skip_separators(const char* at) {
  while (*at <= ' ' || *at == ',' || *at == ':') ++at;
  return at;
}

const char* skip_string(const char* at) {
  for (++at; *at != '"'; ++at) at += *at == '\\';
  return at + 1;
}

const char* skip_scalar(const char* at) {
  if (*at == '"') return skip_string(at);
  while (*at > ' ' && *at != ',' && *at != '}' && *at != ']') ++at;
  return at;
}

std::string_view inside_quotes(const char* begin, const char* end) { return {begin + 1, end - 1}; }

const char* scan_any_number(const char* at) {
  JsonNumber number;
  const char* const end = number.scan(at);
  return end != nullptr && (number.is_fixed_point() || number.real()) ? end : nullptr;
}

}  // namespace

SpeculativeParser::SpeculativeParser(const JsonSchema& schema, TextBatch& batch,
                                     SlabAllocator& allocator)
    : schema_(schema),
      batch_(batch),
      arena_(allocator),
      cursors_(arena_.allocate<Cursor>(kMaxBatchRows)) {}

// Moves each cursor past the literal, which is a part of the sample, and then to where `scan` says.
// That returns null to drop the record. No literal has a NUL, so no cursor leaves its record.
template <typename Scan>
[[gnu::flatten]] void SpeculativeParser::advance(std::string_view literal, Scan scan) {
  const size_t size = literal.size();
  const size_t head_size = std::min(size, sizeof(ByteVector));
  const ByteVector head = load_bytes(literal.data());
  const auto has_tail = [literal](const char* at) {
    for (size_t done = sizeof(ByteVector); done < literal.size(); done += sizeof(ByteVector)) {
      const size_t same = first_true(load_bytes(at + done) != load_bytes(literal.data() + done));
      if (same < std::min(literal.size() - done, sizeof(ByteVector))) return false;
    }
    return true;
  };
  Cursor* kept = cursors_;
  for (const Cursor cursor : std::span(cursors_, cursor_count_)) {
    if (first_true(load_bytes(cursor.at) != head) < head_size || !has_tail(cursor.at)) continue;
    if (const char* const end = scan(cursor.at + size, *cursor.record)) [[likely]] {
      *kept++ = {end, cursor.record};
    }
  }
  cursor_count_ = kept - cursors_;
}

template <typename Scan>
void SpeculativeParser::match(std::string_view literal, const Node* node, bool may_be_null,
                              Scan scan) {
  advance(literal, [=, this](const char* at, const JsonRecord& record) -> const char* {
    if (const char* const end = scan(at, record.row)) [[likely]] {
      return end;
    }
    const char* const end = may_be_null ? scan_word(at, "null") : nullptr;
    if (end != nullptr && node != nullptr && node->is_column) {
      batch_.fields().set_null(node->column, record.row);
    }
    return end;
  });
}

template <typename Integer>
void SpeculativeParser::match_integer(std::string_view literal, const Node& node,
                                      bool may_be_null) {
  int64_t* const column = node.is_column ? batch_.fields().values<int64_t>(node.column) : nullptr;
  match(literal, &node, may_be_null, [column](const char* at, size_t row) -> const char* {
    JsonNumber number;
    const char* const end = number.scan_integer(at);
    if (end == nullptr) return nullptr;
    if (column == nullptr && number.integer_digits() <= std::numeric_limits<Integer>::digits10) {
      return end;
    }
    const std::optional<int64_t> value = number.integer();
    if (!value || !std::in_range<Integer>(*value)) return nullptr;
    if (column != nullptr) column[row] = *value;
    return end;
  });
}

void SpeculativeParser::match_real(std::string_view literal, const Node& node, bool may_be_null) {
  double* const column = node.is_column ? batch_.fields().values<double>(node.column) : nullptr;
  const FieldType type = node.type;
  match(literal, &node, may_be_null, [column, type](const char* at, size_t row) -> const char* {
    JsonNumber number;
    const char* const end = number.scan(at);
    if (end == nullptr) return nullptr;
    if (column == nullptr && type == FieldType::kDouble && number.is_fixed_point()) return end;
    const std::optional<double> value = number.real();
    if (!value || !takes_real(type, *value, number.is_integer())) return nullptr;
    if (column != nullptr) column[row] = *value;
    return end;
  });
}

void SpeculativeParser::match_time(std::string_view literal, const Node& node, bool may_be_null) {
  int64_t* const column = node.is_column ? batch_.fields().values<int64_t>(node.column) : nullptr;
  match(literal, &node, may_be_null, [&](const char* at, size_t row) -> const char* {
    const char* const end = scan_string(at);
    if (end == nullptr) return nullptr;
    const std::optional<int64_t> time = time_of(inside_quotes(at, end), node, schema_.format());
    if (!time) return nullptr;
    if (column != nullptr) column[row] = *time;
    return end;
  });
}

void SpeculativeParser::match_boolean(std::string_view literal, const Node& node,
                                      bool may_be_null) {
  int64_t* const column = node.is_column ? batch_.fields().values<int64_t>(node.column) : nullptr;
  match(literal, &node, may_be_null, [column](const char* at, size_t row) {
    if (column != nullptr) column[row] = *at == 't';
    return scan_boolean(at);
  });
}

void SpeculativeParser::match_string(std::string_view literal, const Node& node, bool may_be_null) {
  std::string_view* const column =
      node.is_column ? batch_.fields().values<std::string_view>(node.column) : nullptr;
  match(literal, &node, may_be_null, [column](const char* at, size_t row) {
    const char* const end = scan_string(at);
    if (end != nullptr && column != nullptr) column[row] = inside_quotes(at, end);
    return end;
  });
}

void SpeculativeParser::match_scalar(std::string_view literal, const Node& node, bool may_be_null) {
  switch (node.type) {
    case FieldType::kByte:
      return match_integer<int8_t>(literal, node, may_be_null);
    case FieldType::kInt16:
      return match_integer<int16_t>(literal, node, may_be_null);
    case FieldType::kInt32:
      return match_integer<int32_t>(literal, node, may_be_null);
    case FieldType::kInt64:
      return match_integer<int64_t>(literal, node, may_be_null);
    case FieldType::kFloat:
    case FieldType::kDouble:
      return match_real(literal, node, may_be_null);
    case FieldType::kBoolean:
      return match_boolean(literal, node, may_be_null);
    case FieldType::kString:
      return match_string(literal, node, may_be_null);
    case FieldType::kDateTime:
    case FieldType::kDate:
    case FieldType::kTime:
      return match_time(literal, node, may_be_null);
    default:
      return match_null(literal, node, may_be_null);
  }
}

void SpeculativeParser::match_null(std::string_view literal, const Node& node, bool may_be_null) {
  match(literal, &node, may_be_null, [](const char*, size_t) -> const char* { return nullptr; });
}

void SpeculativeParser::walk_scalar(const Node* node, bool may_be_null) {
  const std::string_view literal(matched_to_, sample_at_);
  matched_to_ = sample_at_ = skip_scalar(sample_at_);
  if (node == nullptr || node->kind == JsonField::Kind::kUnchecked) {
    return match(literal, node, may_be_null, [](const char* at, size_t /*row*/) {
      if (*at == '"') return scan_string(at);
      return *at == 't' || *at == 'f' ? scan_boolean(at) : scan_any_number(at);
    });
  }
  if (node->is_column) has_column_[node->column] = true;
  switch (node->kind) {
    case JsonField::Kind::kScalar:
      return match_scalar(literal, *node, may_be_null);
    case JsonField::Kind::kLocalDateTime:
      return match_time(literal, *node, may_be_null);
    case JsonField::Kind::kDecimal:
      return match(literal, node, may_be_null,
                   [](const char* at, size_t /*row*/) { return scan_any_number(at); });
    default:
      // The sample has a null for this row or array, and so does not show how one is laid out.
      return match_null(literal, *node, may_be_null);
  }
}

void SpeculativeParser::walk_object(const Node* row) {
  while (cursor_count_ > 0 && *(sample_at_ = skip_separators(sample_at_)) != '}') {
    const char* const quote = std::exchange(sample_at_, skip_string(sample_at_));
    const std::string_view key = inside_quotes(quote, sample_at_);
    // A key that has an escape may name a field, but it is too rare to be worth decoding.
    if (key.find('\\') != std::string_view::npos) cursor_count_ = 0;
    const size_t index = row == nullptr ? KeyTable::kNoField : row->keys.find(key);
    const Node* const field = index == KeyTable::kNoField ? nullptr : &row->children[index];
    walk_value(field, field == nullptr || (field->nullable && schema_.format().accepts_null));
  }
}

// Beam fails for a null in an array, even if the element's type is nullable.
void SpeculativeParser::walk_array(const Node* array) {
  while (cursor_count_ > 0 && *(sample_at_ = skip_separators(sample_at_)) != ']') {
    walk_value(array == nullptr ? nullptr : array->children.data(), array == nullptr);
  }
}

void SpeculativeParser::walk_value(const Node* node, bool may_be_null) {
  sample_at_ = skip_separators(sample_at_);
  if (*sample_at_ != '{' && *sample_at_ != '[') return walk_scalar(node, may_be_null);
  if (node != nullptr && node->kind == JsonField::Kind::kUnchecked) node = nullptr;
  if (*sample_at_++ == '{') {
    walk_object(node);
  } else {
    walk_array(node);
  }
  if (cursor_count_ > 0) ++sample_at_;
}

void SpeculativeParser::convert_like(const JsonRecord& sample,
                                     std::span<const JsonRecord> records) {
  Cursor* next = cursors_;
  for (const JsonRecord& record : records) *next++ = {record.text.data(), &record};
  cursor_count_ = records.size();
  matched_to_ = sample_at_ = sample.text.data();
  has_column_.assign(schema_.columns().size(), false);

  walk_value(&schema_.root(), /*may_be_null=*/false);
  advance({matched_to_, sample_at_}, [](const char* at, const JsonRecord& record) {
    return at == record.text.data() + record.text.size() ? at : nullptr;
  });

  const std::span<const Cursor> matched(cursors_, cursor_count_);
  for (const Cursor& cursor : matched) batch_.mark_converted(cursor.record->row);
  for (size_t column = 0; column < has_column_.size(); ++column) {
    if (has_column_[column]) continue;
    for (const Cursor& cursor : matched) batch_.fields().set_null(column, cursor.record->row);
  }
}

}  // namespace streambox
