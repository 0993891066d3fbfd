#include "ingress/testing/expectations.h"

namespace streambox::ingress {
namespace {

using namespace std::string_literals;

// Parses delimited text. A result has one string for each record. A row is its fields joined by
// "|", IsBad(place, cause) matches a dead letter, and IsFatal(cause) matches an error that fails
// the whole stream. purchases() is a schema with the fields event_time, user and price, and
// one_value(type) is a schema with a timestamp t and a field v of that type.
Lines csv(std::string_view text, const IngressSpec& spec = purchases()) {
  return parse_every_way(spec, Format::kDelimited, text);
}

// Returns what a cell is parsed as, without the row's timestamp.
std::string cell(FieldType type, const std::string& text, bool nullable = false) {
  const Lines lines = csv("t\tv\n1\t" + text, one_value(type, nullable));
  return lines.at(0).substr(lines[0].starts_with("1|") ? 2 : 0);
}

TEST(DelimitedText, FilesAsPeopleSaveThemGiveTheSameRows) {
  for (const char* text : {
           "event_time,user,price\n1000,ann,1.5\n2000,bob,20\n",
           "event_time,user,price\n1000,ann,1.5\n2000,bob,20",
           "\xef\xbb\xbf\"event_time\",user,price\r\n1000,ann,1.5\r\n2000,bob,20\r\n",
           "event_time,user,price\r1000,ann,1.5\r2000,bob,20\r",
           "event_time;user;price\n1000;ann;1,5\n2000;bob;20,0\n",
           "event_time\tuser\tprice\n1000\tann\t1.5\n2000\tbob\t2e1\n",
           "event_time|user|price\n1000|ann|1.5\n2000|bob|+20\n",
           "\xef\xbb\xbfsep=:\r\nevent_time:user:price\r\n1000:ann:1.5\r\n2000:bob:20\r\n",
           "\"event_time\",\"user\",\"price\"\n\"1000\",\"ann\",\"1,5\"\n\"2000\",\"bob\",\"20\"\n",
           "Event Time,USER,Price\n1000,ann,1.5\n2000,bob,20\n",
           "eventTime , user , price\n1000 , ann , 1.5\n2000 , \"bob\" , 20\n",
           "price,\"a;b;\nc\",user,event_time\n1.5,x,ann,1000\n20,,bob,2000\n",
           ",event_time,user,price\n0,1000,ann,1.5\n1,2000.0,bob,20\n",
           "event_time,user,price,,\n1000,ann,1.5,,note\n2000,bob,20,,,\n",
           "\n,,\nevent_time,user,price\n\n1000,ann,1.5\n \n,,\n2000,bob,20\n\n\n",
           "event_time,user,price\n1000,ann,1.5\nevent_time,user,price\n2000,bob,20\n",
           "event_time,user,price\n1000,ann,1.5\n\xef\xbb\xbfPrice,User,Event Time\n20,bob,2000\n",
           "event_time,user,price\n1000,ann,1.5\n\"user\";\"price\";\"event_time\"\nbob;20;2000\n",
           "event_time,user,price\n1000,ann,1.5\nsep=:\nevent_time:user:price\n2000:bob:20\n",
           "event_time,user,price\n1970-01-01T00:00:01Z,ann,1.5\n1970-01-01 01:00:02+01,bob,20\n",
       }) {
    EXPECT_THAT(csv(text), ElementsAre("1000|ann|1.5", "2000|bob|20")) << text;
  }
}

TEST(DelimitedText, WithoutAHeaderTheFirstGoodRecordShowsTheDelimiter) {
  EXPECT_THAT(parse_every_way(purchases(), Format::kDelimitedWithoutHeader,
                              "a title\n1000;a,b;1,5\n2000;bob;2\n"),
              ElementsAre(IsBad("line 1", "3 fields"), "1000|a,b|1.5", "2000|bob|2"));
}

TEST(DelimitedText, StringsKeepWhatIsInThem) {
  EXPECT_THAT(csv("event_time,user,price\n1,\"a,\"\"b\"\"\r\n\nc\",1\n2, x ,2\n3,5\" nail,3\n4,,x"),
              ElementsAre("1|a,\"b\"\r\n\nc|1", "2| x |2", "3|5\" nail|3", IsBad("line 7", "'x'")));
  EXPECT_EQ(cell(FieldType::kString, "a\0b"s), "a\0b"s);
}

TEST(DelimitedText, ABadHeaderFailsAndSaysWhy) {
  EXPECT_THAT(csv("event_time;cost\n1;2\n"),
              ElementsAre(IsFatal("has no column for 'user', 'price'")));
  EXPECT_THAT(csv("1000,ann,1.5\n"), ElementsAre(IsFatal("--no-header")));
  EXPECT_THAT(csv("event_time,User,USER,price\n"), ElementsAre(IsFatal("two columns for 'user'")));
  EXPECT_THAT(csv("\"event_time,user,price\n"), ElementsAre(IsFatal("stray quote")));
}

TEST(DelimitedText, AnExactHeadingWinsAndANullableColumnMayBeLeftOut) {
  EXPECT_THAT(csv("V,t,v\n1,2,3\n", one_value(FieldType::kInt64)), ElementsAre("2|3"));
  EXPECT_THAT(csv("t\n2\n", one_value(FieldType::kInt64, /*nullable=*/true)),
              ElementsAre("2|null"));
}

// A title is a line above the header, such as the name of a report.
TEST(DelimitedText, TitlesArePassedOver) {
  const std::string titles = "Sales, by \"till\n# User,ann\n2024-01-31,,\n,,\n";
  EXPECT_THAT(csv(titles + "event_time,user,price\n1000,ann,1.5\n"), ElementsAre("1000|ann|1.5"));
}

TEST(DelimitedText, NoRecordIsTakenForATitle) {
  EXPECT_THAT(csv("1000,ann,1.5\nevent_time,user,price\n2000,bob,20\n"),
              ElementsAre(IsFatal("line 1: '1000,ann,1.5' looks like a record")));
  EXPECT_THAT(csv("Sales\nwhen,user,price\n1000,ann,1.5\n"),
              ElementsAre(IsFatal("line 2: the header 'when,user,price' has no column for")));
}

TEST(DelimitedText, ARepeatedHeaderIsCheckedAsTheFirstIs) {
  EXPECT_THAT(csv("event_time,user,price\n1,a,1\nevent_time,user,cost\n2,b,2\n"),
              ElementsAre("1|a|1", IsFatal("line 3: the header")));
}

TEST(DelimitedText, ANullableFieldWithNoColumnIsRefusedWhileAColumnIsUnused) {
  IngressSpec spec = one_value(FieldType::kInt64, /*nullable=*/true);
  const char* const text = "t,V (kg),note\n1,2,3\n";
  EXPECT_THAT(
      csv(text, spec),
      ElementsAre(IsFatal("no column for 'v', and these columns are not used: 'V (kg)', 'note'")));
  EXPECT_THAT(csv("t,note\n1,\xe9\n", spec), ElementsAre(IsFatal("line 2: the text is not UTF-8")));
  spec.optional_fields = {1};
  EXPECT_THAT(csv(text, spec), ElementsAre("1|null"));
}

TEST(DelimitedText, OtherEncodingsAreNamed) {
  EXPECT_THAT(csv("\nevent_time,user,price,Gr\xf6\xdf\n"),
              ElementsAre(IsFatal("line 2: the text is not UTF-8")));
  EXPECT_THAT(cell(FieldType::kDouble, "5\xa3"), IsBad("line 2", "the text is not UTF-8"));
  EXPECT_THAT(csv("\xff\xfet\0,\0"s), ElementsAre(IsFatal("UTF-16")));
  EXPECT_THAT(csv("\0t\0,"s), ElementsAre(IsFatal("UTF-16")));
  EXPECT_THAT(csv("\x1f\x8b\x08"), ElementsAre(IsFatal("compressed")));
  EXPECT_THAT(cell(FieldType::kString, "Zo\xeb"), IsBad("line 2", "'Zo\\xeb', which is not UTF-8"));
}

TEST(DelimitedText, ABadRecordIsNamedAndKept) {
  const Transcript result =
      transcribe(purchases(), Format::kDelimited,
                 "event_time,user,price\r\n\r\n1,a\r\n2,b,2,2\r\n01/02/2024,c,3\r\n4,d,\r\n5,e,5",
                 /*chunk_bytes=*/1);
  EXPECT_THAT(result.lines, ElementsAre(IsBad("line 3", "expected 3 columns, and found 2"),
                                        IsBad("line 4", "expected 3 columns, and found 4"),
                                        IsBad("line 5", "field 'event_time' is '01/02/2024'"),
                                        IsBad("line 6", "field 'price' is empty"), "5|e|5"));
  EXPECT_THAT(result.bad_records, ElementsAre("1,a", "2,b,2,2", "01/02/2024,c,3", "4,d,"));
}

TEST(DelimitedText, AStrayQuoteCostsOnlyItsOwnLine) {
  EXPECT_THAT(csv("event_time,user,price\n1,\"a,1\n2,b,2\n3,\"c\",3\n4,\"d\"x,4\n5,\"e,5\n6,f,6\n"),
              ElementsAre(IsBad("line 2", "not closed"), "2|b|2", "3|c|3",
                          IsBad("line 5", "follows a closing quote"), IsBad("line 6", "not closed"),
                          "6|f|6"));
  const std::string long_record = "2," + std::string(600'000, 'b') + ",2\n";
  EXPECT_THAT(csv("event_time,user,price\n1,\"a,1\n" + long_record + long_record),
              ElementsAre(IsBad("line 2", "not closed"), StartsWith("2|b"), StartsWith("2|b")));
}

TEST(DelimitedText, ALineOverTheLimitIsPassedOver) {
  const auto line = [](size_t bytes) { return "1," + std::string(bytes - 4, 'a') + ",1\n"; };
  EXPECT_THAT(csv("event_time,user,price\n" + line(Parser::kMaxRecordBytes) +
                  line(Parser::kMaxRecordBytes + 1) + line(2'500'000) + "x,b,2\n"),
              ElementsAre(StartsWith("1|aaa"), IsBad("line 3", "1 MiB"), IsBad("line 4", "1 MiB"),
                          IsBad("line 5", "'x'")));
}

TEST(DelimitedText, Nulls) {
  EXPECT_EQ(cell(FieldType::kString, "", /*nullable=*/true), "null");
  EXPECT_EQ(cell(FieldType::kString, "\"\"", /*nullable=*/true), "null");
  EXPECT_EQ(cell(FieldType::kString, "NA", /*nullable=*/true), "NA");
  EXPECT_EQ(cell(FieldType::kString, ""), "");
  EXPECT_EQ(cell(FieldType::kInt64, "\"\"", /*nullable=*/true), "null");
  EXPECT_EQ(cell(FieldType::kDouble, "N/A", /*nullable=*/true), "null");
  EXPECT_THAT(cell(FieldType::kInt64, "NULL"), IsBad("line 2", "'NULL'"));
}

TEST(DelimitedText, ValuesOfEachType) {
  EXPECT_EQ(cell(FieldType::kInt64, "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(cell(FieldType::kInt64, " 12.00 "), "12");
  EXPECT_EQ(cell(FieldType::kBoolean, "TRUE"), "1");
  EXPECT_EQ(cell(FieldType::kBoolean, "no"), "0");
  EXPECT_EQ(cell(FieldType::kFloat, "0.1"), "0.10000000149011612");
  EXPECT_EQ(cell(FieldType::kDouble, "-Infinity"), "-inf");
  EXPECT_EQ(cell(FieldType::kBytes, "aGk/Pw=="), "hi??");
  for (const auto& [type, text] : {std::pair(FieldType::kInt64, "9223372036854775808"),
                                   {FieldType::kInt64, "1.5"},
                                   {FieldType::kInt64, "1.000"},
                                   {FieldType::kInt64, "+-1"},
                                   {FieldType::kByte, "128"},
                                   {FieldType::kBoolean, "2"},
                                   {FieldType::kFloat, "1e39"},
                                   {FieldType::kDouble, "1,234.5"},
                                   {FieldType::kDouble, "$5"},
                                   {FieldType::kDateTime, "1.7E+12"},
                                   {FieldType::kBytes, "a"},
                                   {FieldType::kBytes, "a b!"}}) {
    EXPECT_THAT(cell(type, text), IsBad("line 2", "field 'v'")) << text;
  }
}

TEST(DelimitedText, WhatMayBeAThousandsSeparatorIsNotGuessedAt) {
  const IngressSpec spec = one_value(FieldType::kDouble);
  EXPECT_THAT(csv("t,v\n1,1.234\n2,\"1,234\"\n3,0.234\n", spec),
              ElementsAre("1|1.234", IsBad("line 3", "thousands"), "3|0.234"));
  EXPECT_THAT(csv("t;v\n1;1.234\n2;12,50\n", spec),
              ElementsAre(IsBad("line 2", "'1.234', whose point may"), "2|12.5"));
  EXPECT_THAT(csv("t;v\n1;2.5\n2;1.234\n", spec), ElementsAre("1|2.5", "2|1.234"));
  EXPECT_THAT(csv("t;v\n1;2,5\n2;2.5\n3;1.234\n", spec),
              ElementsAre("1|2.5", "2|2.5", IsBad("line 4", "thousands")));
  EXPECT_THAT(csv("t;v\n1;1,234\n2;2,5\n3;1.234\n", spec),
              ElementsAre("1|1.234", "2|2.5", IsBad("line 4", "thousands")));
}

TEST(DelimitedText, ALaterDecimalCommaFailsAStreamWhosePointWasTakenAsDecimal) {
  const IngressSpec spec = one_value(FieldType::kDouble);
  for (const std::string later : {"12,50", "1.234,5", "1.234.567"}) {
    EXPECT_THAT(csv("t\tv\n1\t1.234\n2\t" + later, spec),
                ElementsAre("1|1.234", IsFatal("the earlier '1.234' may have been thousands")));
  }
  EXPECT_THAT(csv("t\tv\n1\t1.234\n2\t2.5\n3\t12,50\n", spec),
              ElementsAre("1|1.234", "2|2.5", IsBad("line 4", "the earlier '1.234'")));
}

TEST(DelimitedText, ADeclaredDecimalSeparatorAllowsThousands) {
  IngressSpec spec = one_value(FieldType::kDouble);
  const char* const text = "t;v\n1;1.234\n2;-1.234.567,5\n3;1,234.5\n4;12.50\n";
  spec.decimal_separator = ',';
  EXPECT_THAT(csv(text, spec), ElementsAre("1|1234", "2|-1234567.5", IsBad("line 4", "'v'"),
                                           IsBad("line 5", "'v'")));
  spec.decimal_separator = '.';
  EXPECT_THAT(csv(text, spec),
              ElementsAre("1|1.234", IsBad("line 3", "'v'"), "3|1234.5", "4|12.5"));
  spec.schema.fields[1].type = FieldType::kInt64;
  EXPECT_THAT(csv("t;v\n1;1,000\n2;1.000\n3;1,0\n", spec),
              ElementsAre("1|1000", "2|1", IsBad("line 4", "'v'")));
}

// The epoch unit is the unit of a time that is written as a count since 1970.
TEST(DelimitedText, NumbersForTimesAreInTheEpochUnit) {
  IngressSpec spec = one_value(FieldType::kInt64);
  spec.epoch_unit = std::chrono::seconds(1);
  EXPECT_THAT(csv("t;v\n1700000000;1\n1700000000,123;2\n", spec),
              ElementsAre("1700000000000|1", "1700000000123|2"));
}

TEST(DelimitedText, WithoutAHeaderADelimiterInsideAStringIsPassedOver) {
  EXPECT_THAT(parse_every_way(one_value(FieldType::kString), Format::kDelimitedWithoutHeader,
                              "1000,disk full; retrying\n2000,done\n"),
              ElementsAre("1000|disk full; retrying", "2000|done"));
}

TEST(DelimitedText, AFirstTimeInAnotherUnitThanTheAssumedOneIsNamed) {
  IngressSpec spec = purchases();
  const auto read = [&](const std::string& time) {
    return csv("event_time,user,price\n" + time + ",ann,1\n", spec);
  };
  EXPECT_THAT(read("1700000000"), ElementsAre("1700000000|ann|1"));
  spec.epoch_unit_is_assumed = true;
  EXPECT_THAT(read("1700000000"), ElementsAre(IsFatal("like seconds. withEpochUnit")));
  EXPECT_THAT(read("1700000000000000"), ElementsAre(IsFatal("like microseconds")));
  EXPECT_THAT(read("20240131"), ElementsAre(IsFatal("like a date")));
  EXPECT_THAT(read("45322.5"), ElementsAre(IsFatal("45322.5, which looks like a spreadsheet's")));
  EXPECT_THAT(read("2024"), ElementsAre(IsFatal("like a year")));
  EXPECT_THAT(read("1700000000000"), ElementsAre("1700000000000|ann|1"));
  EXPECT_THAT(read("-500000000000"), ElementsAre("-500000000000|ann|1"));
  EXPECT_THAT(read("100"), ElementsAre("100|ann|1"));
}

TEST(DelimitedText, ALaterTimeInAnotherUnitIsADeadLetterInAnyField) {
  IngressSpec spec = one_value(FieldType::kDateTime);
  spec.epoch_unit_is_assumed = true;
  for (const std::string time :
       {"45322", "45322.5", "0.25", "1706693400", "1706693400.5", "20240131", "202401310930",
        "20240131093000", "1706693400000000000"}) {
    std::string text = "t,v\n1970-01-02,";
    text.append(time).append("\n").append(time).append(",1970-01-02\n");
    EXPECT_THAT(csv(text, spec),
                ElementsAre(IsBad("line 2", "field 'v' is " + time + ", which looks like"),
                            IsBad("line 3", "field 't' is " + time + ", which looks like")));
  }
  EXPECT_THAT(csv("t,v\n2024/01/31,1\n0,1\n", spec),
              ElementsAre("1706659200000|1", IsBad("line 3", "a missing time")));
}

}  // namespace
}  // namespace streambox::ingress
