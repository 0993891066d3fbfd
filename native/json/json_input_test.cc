// Tests which records the engine converts, and to what. Java's JsonToRowTest compares the results
// with Beam's, but cannot tell whether the engine or Beam made a row.

#include "json/json_input.h"

#include <gmock/gmock.h>

#include <iomanip>
#include <random>
#include <sstream>

#include "json/json_tokens.h"
#include "json/speculative_parser.h"
#include "rows/text_batch.h"
#include "testing/elements.h"

namespace streambox {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Kind = JsonField::Kind;

constexpr const char* kLeftToBeam = "left to Beam";

JsonField column(std::string name, FieldType type, bool nullable = false) {
  return {.name = std::move(name), .type = type, .nullable = nullable, .is_column = true};
}

class JsonInputTest : public ::testing::Test {
 protected:
  // Returns each record's columns as text, or kLeftToBeam.
  std::vector<std::string> read(const std::vector<std::string>& texts) {
    InputRequest request;
    request.values.fields = {{.type = FieldType::kBoolean}, {.type = FieldType::kString}};
    const JsonSchema schema(spec_.format);
    for (const Field& field : schema.columns()) request.values.fields.push_back(field);
    std::vector<Element> elements(texts.size());
    for (size_t index = 0; index < texts.size(); ++index) {
      put_varint_sized(elements[index].value, texts[index]);
    }
    std::vector<std::string> results;
    const JsonInput input(spec_, request);
    input.open(allocator_)->read(BundleSlice(pack(allocator_, elements)), [&](ColumnBatch& batch) {
      for (const RowIndex row : Selection::first(batch.size())) {
        results.push_back(describe(batch, row, request.values.fields));
      }
    });
    return results;
  }

  // Reads records that each have one value, for a field of `type`.
  std::vector<std::string> read_values(FieldType type, std::vector<std::string> values) {
    spec_.format.fields = {column("v", type)};
    for (std::string& value : values) value.insert(0, "{\"v\":").push_back('}');
    return read(values);
  }

  // Checks that speculation makes no difference to `records`, by reading them after the sample, and
  // each in a batch of its own, which is too short for it.
  void expect_same_as_alone(const std::string& sample, const std::vector<std::string>& records) {
    precision_ = std::numeric_limits<double>::max_digits10;
    std::vector<std::string> batch(20, sample);
    batch.insert(batch.end(), records.begin(), records.end());
    const std::vector<std::string> results = read(batch);
    ASSERT_NE(results[0], kLeftToBeam) << sample;
    for (size_t index = 19; index < batch.size(); ++index) {
      ASSERT_EQ(results[index], read({batch[index]})[0]) << batch[index];
    }
  }

  JsonInputSpec spec_;
  SlabAllocator allocator_{dram_tier(), 64 << 20};

 private:
  std::string describe(ColumnBatch& batch, RowIndex row, const std::vector<Field>& fields) {
    ScratchArena arena(allocator_);
    const auto column_at = [&](size_t index) { return batch.column(index, {&row, 1}, arena); };
    if (column_at(TextBatch::kIsConvertedColumn).values<int64_t>()[row] == 0) return kLeftToBeam;
    std::ostringstream out;
    out << std::setprecision(precision_);
    for (size_t index = TextBatch::kFirstFieldColumn; index < fields.size(); ++index) {
      if (index > TextBatch::kFirstFieldColumn) out << '|';
      const ColumnVector values = column_at(index);
      if (values.is_null(row)) {
        out << "null";
      } else {
        with_physical_type(fields[index].type,
                           [&]<typename Value>(Value) { out << values.values<Value>()[row]; });
      }
    }
    return out.str();
  }

  int precision_ = 6;
};

TEST_F(JsonInputTest, ConvertsTheValuesThatFitTheirTypes) {
  EXPECT_THAT(read_values(FieldType::kByte, {"-128", "127", "128", "1.0", "\"1\""}),
              ElementsAre("-128", "127", kLeftToBeam, kLeftToBeam, kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kInt64, {"-9223372036854775808", "9223372036854775808"}),
              ElementsAre("-9223372036854775808", kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kDouble, {"0.1", "7", "2147483648", "1e999"}),
              ElementsAre("0.1", "7", kLeftToBeam, kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kFloat, {"0.5", "7", "0.1", "1e39"}),
              ElementsAre("0.5", "7", kLeftToBeam, kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kBoolean, {"true", "false", "1"}),
              ElementsAre("1", "0", kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kString, {R"("a\u00e9\"")", R"("\ud83d")", "\"\xff\""}),
              ElementsAre("aé\"", kLeftToBeam, kLeftToBeam));
}

TEST_F(JsonInputTest, ConvertsTheUsualFormsOfTimes) {
  EXPECT_THAT(read_values(FieldType::kDate, {R"("1969-12-31")", R"("2023-02-29")"}),
              ElementsAre("-1", kLeftToBeam));
  EXPECT_THAT(read_values(FieldType::kTime, {R"("00:01")", R"("00:00:01.000000002")"}),
              ElementsAre("60000000000", "1000000002"));
  const std::vector<std::string> instants{R"("1970-01-01T00:00:01.2349Z")",
                                          R"("1970-01-01T00:00-00:01")", R"("1970-01-02")"};
  EXPECT_THAT(read_values(FieldType::kDateTime, instants),
              ElementsAre("1234", "60000", kLeftToBeam));
  spec_.format.default_offset = std::chrono::hours(23);
  EXPECT_THAT(read_values(FieldType::kDateTime, instants), ElementsAre("1234", "60000", "3600000"));
}

TEST_F(JsonInputTest, NullsAreTakenOnlyInTheFormsThatAreAccepted) {
  spec_.format.fields = {column("a", FieldType::kInt32), column("b", FieldType::kString, true)};
  const std::vector<std::string> records{R"({"b":null,"a":1})", R"({"a":2})", R"({"b":"x"})"};
  EXPECT_THAT(read(records), ElementsAre("1|null", "2|null", kLeftToBeam));
  spec_.format.accepts_null = false;
  EXPECT_THAT(read(records), ElementsAre(kLeftToBeam, "2|null", kLeftToBeam));
  spec_.format.accepts_missing = false;
  EXPECT_THAT(read(records), Each(kLeftToBeam));
}

TEST_F(JsonInputTest, FieldsThatAreNotColumnsAreStillChecked) {
  spec_.format.fields = {
      {.name = "row", .kind = Kind::kRow, .children = {column("a", FieldType::kInt32)}},
      {.name = "list", .kind = Kind::kArray, .children = {{.kind = Kind::kDecimal}}}};
  EXPECT_THAT(read({R"({"a":0,"row":{"a":1,"z":[{}]},"list":[1,2.5]})",
                    R"({"row":{"a":1},"list":[true]})", R"({"row":{},"list":[]})"}),
              ElementsAre("1", kLeftToBeam, kLeftToBeam));
}

TEST_F(JsonInputTest, ARecordIsNeverJoinedWithItsNeighbours) {
  spec_.format.fields = {column("a", FieldType::kInt32, true)};
  for (const std::vector<std::string>& odd :
       std::vector<std::vector<std::string>>{{R"({"a":8}{"a":9})"},
                                             {R"({"z":{})", "}"},
                                             {R"({"z":[{})", "{}]}"},
                                             {R"({"z":"})"},
                                             {R"({"z":})", R"({"a":9}})"},
                                             {""},
                                             {"\xef\xbb\xbf{}"},
                                             {R"({"a":8,"a":9})"}}) {
    std::vector<std::string> records{R"({"a":1})", " {\n\"a\":2}\r"};
    records.insert(records.begin() + 1, odd.begin(), odd.end());
    std::vector<std::string> expected(records.size(), kLeftToBeam);
    expected.front() = "1";
    expected.back() = "2";
    EXPECT_EQ(read(records), expected) << odd[0];
  }
}

TEST_F(JsonInputTest, ABlockOfLinesMayFillSeveralBatches) {
  spec_ = {{{column("a", FieldType::kString, true)}}, /*has_line_blocks=*/true};
  std::string block;
  std::vector<std::string> expected;
  for (size_t line = 0; line < 4000; ++line) {
    const std::string text(line == 3000 ? 60'000 : line < 2000 ? 1 : line % 400, 'x');
    block += line % 3 == 1 ? "{}\n" : R"({"a":")" + text + "\"}\n";
    expected.push_back(line == 3000 ? kLeftToBeam : line % 3 == 1 ? "null" : text);
  }
  EXPECT_EQ(read({block}), expected);
  EXPECT_THROW(read({"{}"}), std::invalid_argument);
}

TEST_F(JsonInputTest, SpeculationGivesEachValueAsTheGeneralParserDoes) {
  std::istringstream words(
      R"(0 -0 -0.0 0.0 00 01 -01 - 1. .5 1.5 0.1 -2.25 1e2 1E+2 1e-2 1e 1e+ 1e999 1e-999 1e0001 5e-324
      127 128 -128 -129 32768 12345678 123456789 2147483647 2147483648 -2147483649 1234567890123456
      12345678901234567 9223372036854775807 9223372036854775808 -9223372036854775808 9999999999999999999
      -9223372036854775809 99999999999999999999 99999999999999.9 9999999999999.999 0.30000000000000004
      0.12345678901234567890123456789012 0.123456789012345678901234567890123 1.7976931348623159e308
      true false null tru nulll falsey [] {} [1] "" "a" "é" "a\"" "\u0041" "\x" "0123456789abcde"
      "0123456789abcdef" "é0123456789abcdefé" "2024-02-29" "2023-02-29" "03:04" "2024-01-02T03:04"
      "2024-01-02T03:04Z" "a 1,"v":1)");
  std::vector<std::string> records{"{\"v\":\"\xff\"}", "{\"v\":\"\t\"}", "{\"v\":\"é\t\"}",
                                   "{\"v\":}", std::string("{\"v\":1}\0}", 9)};
  for (std::string word; words >> word;) records.push_back("{\"v\":" + word + "}");

  std::vector<JsonField> fields{{.name = "other", .nullable = true}};
  for (const Kind kind : {Kind::kDecimal, Kind::kLocalDateTime, Kind::kUnchecked, Kind::kRow}) {
    fields.push_back({.name = "v", .kind = kind, .nullable = true});
  }
  for (const FieldType type :
       {FieldType::kByte, FieldType::kInt16, FieldType::kInt32, FieldType::kInt64,
        FieldType::kFloat, FieldType::kDouble, FieldType::kBoolean, FieldType::kString,
        FieldType::kBytes, FieldType::kDateTime, FieldType::kDate, FieldType::kTime}) {
    fields.push_back(column("v", type, /*nullable=*/true));
    fields.push_back({.name = "v", .type = type, .nullable = true});
  }
  for (const JsonField& field : fields) {
    spec_.format.fields = {field};
    expect_same_as_alone(R"({"v":null})", records);
  }
  spec_.format.fields = {column("v", FieldType::kInt32)};
  expect_same_as_alone(R"({"v":1})", records);
}

JsonFormat nested_format() {
  return {{column("id", FieldType::kInt64),
           column("a name of more than sixteen bytes", FieldType::kString, true),
           {.name = "row", .kind = Kind::kRow, .children = {column("x", FieldType::kDouble, true)}},
           {.name = "list", .kind = Kind::kArray, .children = {{.nullable = true}}},
           column("absent", FieldType::kBoolean, true)}};
}

TEST_F(JsonInputTest, SpeculationGivesEachDamagedRecordAsTheGeneralParserDoes) {
  spec_.format = nested_format();
  const std::vector<std::string> pieces{"",
                                        " ",
                                        "\n",
                                        "\"",
                                        "\\",
                                        ",",
                                        ":",
                                        "{",
                                        "}",
                                        "[",
                                        "]",
                                        "0",
                                        "7",
                                        "-",
                                        ".",
                                        "e",
                                        "null",
                                        "id",
                                        "x",
                                        "é",
                                        "\f",
                                        "\xc3",
                                        std::string(1, '\0')};
  std::mt19937 random(1);
  for (const std::string sample :
       {R"({"id":12,"a name of more than sixteen bytes":"a\"}","row":{"x":1.5},"list":[1,2]})",
        R"({"id":12,"a name of more than sixteen bytes":"b","row":{"x":1.5},"list":[1,2]})",
        R"({ "list": [ ], "z": {"id": [null, {"x": true}]}, "row": {}, "z": "", "id": 0 })",
        R"({"\u0069d":1,"row":{"x":null},"list":[3]})"}) {
    for (int round = 0; round < 4; ++round) {
      std::vector<std::string> records(300, sample);
      for (std::string& record : records) {
        const size_t at = random() % record.size();
        const size_t count = random() % 3;
        record.replace(at, count, pieces[random() % pieces.size()]);
      }
      expect_same_as_alone(sample, records);
    }
  }
  expect_same_as_alone(R"({"id":1,"row":{},"list":[3]})", {R"({"id":1,"row":{},"list":[null]})"});
}

TEST_F(JsonInputTest, SpeculationConvertsTheRecordsThatHaveTheSamplesLayout) {
  const JsonSchema schema(nested_format());
  std::vector<std::string> texts{
      R"({"id": 1, "row": {"x": null}, "z": [{"y": "\""}], "list": [1]})",
      R"({"id": -9007199254740993, "row": {"x": 1e-3}, "z": [{"y": "é"}], "list": [22]})",
      R"({"id": 3, "row": {"x": null}, "z": [{"y": 0.5}], "list": [0]})",
      R"({"id": 4, "row": {"x": 0.25}, "z": [{"y": true}], "list": [1, 2]})",
      R"({"id":5, "row": {"x": 0.25}, "z": [{"y": true}], "list": [1]})"};
  TextBatch batch(schema.columns(), allocator_);
  std::vector<JsonRecord> records;
  for (std::string& text : texts) {
    const size_t size = text.size();
    text.append(1 + kJsonPaddingBytes, '\0');
    records.push_back({{text.data(), size}, batch.size()});
    batch.add(records.back().text, /*timestamp=*/0);
  }
  batch.fields().reset(batch.size());
  SpeculativeParser(schema, batch, allocator_)
      .convert_like(records[0], std::span(records).subspan(1));

  EXPECT_TRUE(batch.is_converted(1) && batch.is_converted(2));
  EXPECT_FALSE(batch.is_converted(3) || batch.is_converted(4));
  EXPECT_EQ(batch.fields().values<int64_t>(0)[1], -9007199254740993);
  EXPECT_EQ(batch.fields().values<double>(2)[1], 1e-3);
  EXPECT_TRUE(batch.fields().column(2).is_null(2));
  EXPECT_TRUE(batch.fields().column(3).is_null(1));
}

TEST_F(JsonInputTest, AnInvalidFormatIsRefused) {
  spec_.format.fields = {column("a", FieldType::kInt32)};
  EXPECT_THROW(JsonInput(spec_, InputRequest()), std::invalid_argument);
  EXPECT_THROW(JsonSchema({{{.kind = Kind::kArray}}}), std::invalid_argument);
  EXPECT_THROW(JsonSchema({{{.kind = Kind::kArray, .children = spec_.format.fields}}}),
               std::invalid_argument);
}

}  // namespace
}  // namespace streambox
