#include "ingress/times.h"

#include <gtest/gtest.h>

#include <cmath>

namespace streambox::ingress {
namespace {

using namespace std::chrono_literals;

std::optional<Timestamp> written_time(std::string_view text) { return DateParser().parse(text); }

TEST(Times, Iso8601) {
  for (const char* text :
       {"2024-02-29T12:30:00Z", "2024-02-29 12:30", "2024-02-29t12:30:00.0009z",
        "2024-02-29T18:00:00+05:30", "2024-02-29 07:30:00 -0500", "2024-03-01T00:30:00+12",
        "2024-02-29 12:30:00 UTC", "2024-02-29T12:29:60"}) {
    EXPECT_EQ(written_time(text), 1'709'209'800'000) << text;
  }
  EXPECT_EQ(written_time("1970-01-02"), 86'400'000);
  EXPECT_EQ(written_time("1969-12-31T23:59:59,5"), -500);
  EXPECT_EQ(written_time("1970-01-01T00:00:00.123999999999"), 123);
}

TEST(Times, OtherSpellingsThatHaveOneMeaning) {
  for (const char* text : {"2024-03-05 9:30:00", "2024/03/05 09:30", "2024.03.05 09:30:00",
                           "2024-3-5 9:30", "5 Mar 2024 09:30", "05-MAR-2024 09:30:00",
                           "March 5, 2024 9:30 AM", "2024-03-05 10:30:00 PM +13:00",
                           "2024-03-05T09:00:00-00:30", "2024-03-05 11:30 GMT+0200"}) {
    EXPECT_EQ(written_time(text), 1'709'631'000'000) << text;
  }
  EXPECT_EQ(written_time("1970-01-01 12:01 AM"), 60'000);
  EXPECT_EQ(written_time("1970-01-01 12:00:01 pm"), 43'201'000);
  EXPECT_EQ(written_time("1 August 1970"), 18'316'800'000);
  EXPECT_EQ(written_time("0001-01-01"), -62'135'596'800'000);
  EXPECT_EQ(written_time("9999-12-31 23:59:59"), 253'402'300'799'000);
}

TEST(Times, InvalidOrAmbiguousTextIsRefused) {
  for (const char* text : {"",
                           "2023-02-29",
                           "2024-13-01",
                           "2024-00-01",
                           "2024-01-01T24:00",
                           "2024-01-01T10",
                           "2024-01-01T10:00:00.",
                           "2024-01-01 10:00 CET",
                           "2024-01-01 13:00 PM",
                           "2024-01-01 10:0",
                           "2024-01-01 10:60",
                           "2024-01-01 10:00:61",
                           "2024-01-01 10:00:001",
                           "2024-01-01 10:00:00:00",
                           "2024-01-01 10:00+99",
                           "2024-01-01 10:00+01:75",
                           "2024-01-011:00",
                           "2024-01-01+01:00",
                           "01/02/2024",
                           "01/02/03",
                           "24-01-31",
                           "1.2.3",
                           "31-Jan-24",
                           "31 Jan 24 10:00",
                           "09:30:00"}) {
    EXPECT_EQ(written_time(text), std::nullopt) << text;
  }
}

TEST(Times, ATimeDoesNotDependOnTheOneBeforeIt) {
  const std::vector<const char*> texts = {
      "2024-01-31T09:30:00Z", "2024-01-31T09:30:59.5Z", "2024-01-31T09:30:00+01", "2024-01-31",
      "2024-01-31T09:31:00Z", "2024-01-31 9:30:07 PM",  "2024-01-31 9:30:07 AM",  "noon"};
  DateParser parser;
  for (const char* first : texts) {
    for (const char* second : texts) {
      parser.parse(first);
      EXPECT_EQ(parser.parse(second), written_time(second)) << first << ", " << second;
    }
  }
}

// from_epoch() converts a count of the given unit since 1970 to milliseconds.
TEST(Times, CountsRoundDown) {
  EXPECT_EQ(from_epoch(int64_t{1999}, 1us), 1);
  EXPECT_EQ(from_epoch(int64_t{-1}, 1ns), -1);
  EXPECT_EQ(from_epoch(1700000000.123, 1s), 1'700'000'000'123);
  EXPECT_EQ(from_epoch(INT64_MAX, 1s), std::nullopt);
  EXPECT_EQ(from_epoch(std::nan(""), 1s), std::nullopt);
}

}  // namespace
}  // namespace streambox::ingress
