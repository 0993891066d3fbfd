#include "ingress/testing/samples.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <bit>

#include "testing/random.h"

namespace streambox::ingress {
namespace {

// One value of a field. A number, a boolean or a time is in `word`, and any other value is in
// `bytes`.
struct Sample {
  bool is_null = false;
  int64_t word = 0;
  std::string bytes;
  // The value as text formats write it, without quotes.
  std::string text;
};

Sample draw_sample(const Field& field, size_t row, Random& random) {
  if (field.nullable && random.one_in(4)) return {.is_null = true};
  const auto integer = [](int64_t word) { return Sample{false, word, "", std::to_string(word)}; };
  switch (field.type) {
    case FieldType::kByte:
      return integer(random.between(INT8_MIN, INT8_MAX));
    case FieldType::kInt16:
      return integer(random.between(INT16_MIN, INT16_MAX));
    case FieldType::kInt32:
      return integer(random.between(INT32_MIN, INT32_MAX));
    case FieldType::kInt64:
      return integer(random.between(0, 999'999));
    case FieldType::kDateTime:
      return integer(1'700'000'000'000 + static_cast<int64_t>(row));
    case FieldType::kBoolean:
      return random.one_in(2) ? Sample{false, 1, "", "true"} : Sample{false, 0, "", "false"};
    case FieldType::kFloat:
    case FieldType::kDouble: {
      const int64_t whole = random.between(0, 9999);
      const double real = static_cast<double>(whole) + 0.25;
      return {false, std::bit_cast<int64_t>(real), "", std::to_string(whole) + ".25"};
    }
    case FieldType::kString: {
      const std::string text = "user-" + std::to_string(random.below(100'000));
      return {false, 0, text, text};
    }
    default:
      // The text of a BYTES value is its Base64.
      return random.one_in(2) ? Sample{false, 0, {"\0\xff", 2}, "AP8="}
                              : Sample{false, 0, "abc", "YWJj"};
  }
}

void put_binary(const Field& field, const Sample& sample, std::string& out) {
  if (field.nullable) out += sample.is_null ? '\0' : '\1';
  if (sample.is_null) return;
  field.is_word() ? put_number(out, sample.word) : put_varint_sized(out, sample.bytes);
}

void put_json(const Field& field, const Sample& sample, std::string& out) {
  out += '"' + field.name + "\":";
  out += sample.is_null ? "null" : field.is_word() ? sample.text : '"' + sample.text + '"';
}

void put_protobuf(const Field& field, int number, const Sample& sample, std::string& out) {
  using Wire = google::protobuf::internal::WireFormatLite;
  if (sample.is_null) return;
  google::protobuf::io::StringOutputStream appender(&out);
  google::protobuf::io::CodedOutputStream coded(&appender);
  if (!field.is_word()) {
    Wire::WriteBytes(number, sample.bytes, &coded);
  } else if (field.type == FieldType::kFloat) {
    Wire::WriteFloat(number, static_cast<float>(std::bit_cast<double>(sample.word)), &coded);
  } else if (field.type == FieldType::kDouble) {
    Wire::WriteDouble(number, std::bit_cast<double>(sample.word), &coded);
  } else {
    Wire::WriteInt64(number, sample.word, &coded);
  }
}

void put_record(const Schema& schema, Format format, size_t row, Random& random, std::string& out) {
  std::string message;
  for (size_t index = 0; index < schema.fields.size(); ++index) {
    const Field& field = schema.fields[index];
    const Sample sample = draw_sample(field, row, random);
    const bool is_last = index + 1 == schema.fields.size();
    if (format == Format::kBinary) {
      put_binary(field, sample, out);
    } else if (format == Format::kProtobuf) {
      put_protobuf(field, static_cast<int>(index + 1), sample, message);
      if (is_last) put_varint_sized(out, message);
    } else if (format == Format::kJsonLines) {
      out += index == 0 ? '{' : ',';
      put_json(field, sample, out);
      if (is_last) out += "}\n";
    } else {
      out += sample.text + (is_last ? '\n' : ',');
    }
  }
}

}  // namespace

std::vector<Field> fields_of_every_type() {
  using enum FieldType;
  std::vector<Field> fields;
  for (const bool nullable : {false, true}) {
    for (const FieldType type :
         {kDateTime, kByte, kInt16, kInt32, kInt64, kBoolean, kFloat, kDouble, kString, kBytes}) {
      fields.push_back({std::string(1, static_cast<char>('a' + fields.size())), type, nullable});
    }
  }
  return fields;
}

std::string sample_stream(const Schema& schema, Format format, size_t rows, uint64_t seed) {
  std::string stream;
  if (format == Format::kDelimited) {
    for (const Field& field : schema.fields) stream += field.name + ',';
    stream.back() = '\n';
  }
  Random random(seed);
  for (size_t row = 0; row < rows; ++row) put_record(schema, format, row, random, stream);
  return stream;
}

}  // namespace streambox::ingress
