#include "rows/row_packer.h"

#include <bit>
#include <cstring>

#include "record/copy_field.h"
#include "record/number_order.h"
#include "rows/text_limit.h"

namespace streambox {
namespace {

size_t varint_bytes(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

char* write_varint(uint64_t value, char* to) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to = static_cast<char>(value);
  return to + 1;
}

// Each of these is a value that is not null, which knows its size and how to write itself.

struct WordValue {
  uint64_t word;

  static size_t size() { return sizeof word; }
  char* write(char* to) const {
    std::memcpy(to, &word, sizeof word);
    return to + sizeof word;
  }
};

struct TextValue {
  std::string_view text;

  size_t size() const { return (text.size() < 0x80 ? 1 : varint_bytes(text.size())) + text.size(); }
  char* write(char* to) const { return copy_field(text, write_varint(text.size(), to)); }
};

struct DateOrTimeValue {
  uint64_t bits;

  size_t size() const { return 1 + varint_bytes(bits); }
  char* write(char* to) const {
    *to = static_cast<char>(varint_bytes(bits));
    return write_varint(bits, to + 1);
  }
};

struct PackedValue {
  std::string_view bytes;

  size_t size() const { return bytes.size(); }
  char* write(char* to) const { return copy_field(bytes, to); }
};

}  // namespace

template <typename Use>
void RowPacker::Fields::with_values(const Part& part, Use use) {
  const auto* const words = part.column.values<char>();
  const auto* const texts = part.column.values<std::string_view>();
  const auto word_of = [words](size_t row) { return load_word(words + row * sizeof(uint64_t)); };
  switch (part.encoding) {
    case Encoding::kWord:
      return use([word_of](size_t row) { return WordValue{word_of(row)}; });
    case Encoding::kText:
      return use([texts](size_t row) { return TextValue{texts[row]}; });
    case Encoding::kDateOrTime:
      return use([word_of](size_t row) { return DateOrTimeValue{word_of(row)}; });
    case Encoding::kAlreadyPacked:
      return use([texts](size_t row) { return PackedValue{texts[row]}; });
  }
}

void RowPacker::Fields::measure(Selection rows, ScratchArena& arena) {
  for (const Part& part : parts_) {
    fixed_bytes_ += part.nullable ? 1 : 0;
    if (part.encoding == Encoding::kWord && part.column.validity == nullptr) {
      fixed_bytes_ += WordValue::size();
      continue;
    }
    if (varying_bytes_ == nullptr) {
      varying_bytes_ = arena.allocate<size_t>(rows.extent());
      std::memset(varying_bytes_, 0, rows.extent() * sizeof(size_t));
    }
    with_values(part, [&, sizes = varying_bytes_](auto value_of) {
      for (const size_t row : part.column.not_null(rows, arena)) sizes[row] += value_of(row).size();
    });
  }
}

void RowPacker::Fields::write(Selection rows, char** cursors) const {
  for (const Part& part : parts_) {
    with_values(part, [=, column = part.column](auto value_of) {
      if (!part.nullable) {
        for (const size_t row : rows) cursors[row] = value_of(row).write(cursors[row]);
        return;
      }
      for (const size_t row : rows) {
        char* const to = cursors[row];
        const bool is_null = column.is_null(row);
        *to = is_null ? 0 : 1;
        cursors[row] = is_null ? to + 1 : value_of(row).write(to + 1);
      }
    });
  }
}

void RowPacker::Fields::write_uniform(Selection rows, char* first, size_t stride) const {
  for (const Part& part : parts_) {
    if (part.nullable) {
      for (size_t position = 0; position < rows.size(); ++position) first[position * stride] = 1;
      ++first;
    }
    rows.for_each([words = part.column.values<char>(), to = first, stride](size_t row) mutable {
      std::memcpy(to, words + row * sizeof(uint64_t), sizeof(uint64_t));
      to += stride;
    });
    first += sizeof(uint64_t);
  }
}

RowPacker::RowPacker(std::span<const Expression> fields, const Binder& binder) {
  for (const Expression& field : fields) {
    fields_.push_back({{"", field.type, field.nullable}, binder.bind(field)});
    if (binder.is_input_column(field)) fields_.back().input_column = field.column()->index;
  }
  if (empty()) constant_word_ = 0;
  if (is_one_word() && fields[0].literal<int64_t>() != nullptr) {
    constant_word_ = *fields[0].literal<int64_t>();
  }
  for (size_t index = fields_.size(); index-- > 0;) {
    OutputField& field = fields_[index];
    if (!field.input_column) continue;
    const bool continues =
        index + 1 < fields_.size() && fields_[index + 1].input_column == *field.input_column + 1;
    field.run_length = 1 + (continues ? fields_[index + 1].run_length : 0);
  }
}

RowPacker::Fields RowPacker::evaluate(const EvaluationContext& context, Selection rows) const {
  using Encoding = Fields::Encoding;
  auto* const parts = context.arena.allocate<Fields::Part>(fields_.size());
  size_t count = 0;
  for (size_t index = 0; index < fields_.size();) {
    const auto& [field, value, input_column, run_length] = fields_[index];
    // A few words are quicker to copy one at a time than as bytes of unknown length.
    if (input_column && (run_length > 3 || !field.is_word())) {
      if (const auto* bytes =
              context.batch.packed(*input_column, run_length, rows, context.arena)) {
        parts[count++] = {{bytes}, Encoding::kAlreadyPacked, /*nullable=*/false};
        index += run_length;
        continue;
      }
    }
    const Encoding encoding = field.is_word() ? Encoding::kWord
                              : physical_type(field.type) == PhysicalType::kText
                                  ? Encoding::kText
                                  : Encoding::kDateOrTime;
    parts[count++] = {value->evaluate(context, rows), encoding, field.nullable};
    ++index;
  }
  Fields evaluated;
  evaluated.parts_ = {parts, count};
  evaluated.measure(rows, context.arena);
  return evaluated;
}

const std::string_view* RowPacker::pack(const EvaluationContext& context, Selection rows) const {
  const Fields fields = evaluate(context, rows);
  if (fields.parts_.size() == 1 && fields.parts_[0].encoding == Fields::Encoding::kAlreadyPacked) {
    return fields.parts_[0].column.values<std::string_view>();
  }
  auto* const packed = context.arena.allocate<std::string_view>(rows.extent());
  auto* const cursors = context.arena.allocate<char*>(rows.extent());
  const TextLimit limit(context.arena);
  for (const size_t row : rows) {
    limit.check();
    cursors[row] = context.arena.allocate_text(fields.row_bytes(row));
    packed[row] = {cursors[row], fields.row_bytes(row)};
  }
  fields.write(rows, cursors);
  return packed;
}

}  // namespace streambox
