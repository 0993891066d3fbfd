#include "ingress/times.h"

#include <gtest/gtest.h>

#include <cmath>

namespace streambox::ingress {
namespace {

using namespace std::chrono_literals;

TEST(Times, Iso8601) {
  for (const char* text :
       {"2024-02-29T12:30:00Z", "2024-02-29 12:30", "2024-02-29t12:30:00.0009z",
        "2024-02-29T18:00:00+05:30", "2024-02-29 07:30:00 -0500", "2024-03-01T00:30:00+12",
        "2024-02-29 12:30:00 UTC", "2024-02-29T12:29:60"}) {
    EXPECT_EQ(from_iso_8601(text), 1'709'209'800'000) << text;
  }
  EXPECT_EQ(from_iso_8601("1970-01-02"), 86'400'000);
  EXPECT_EQ(from_iso_8601("1969-12-31T23:59:59,5"), -500);
  EXPECT_EQ(from_iso_8601("1970-01-01T00:00:00.123999999999"), 123);
}

TEST(Times, WhatIsNotIso8601) {
  for (const char* text :
       {"", "2023-02-29", "2024-13-01", "2024-00-01", "2024-01-01T24:00", "2024-01-01T10",
        "2024-01-01T10:00:00.", "2024-01-01 10:00 CET", "2024-01-01 10:00 PM", "2024-1-1"}) {
    EXPECT_EQ(from_iso_8601(text), std::nullopt) << text;
  }
}

TEST(Times, CountsRoundDown) {
  EXPECT_EQ(from_epoch(int64_t{1999}, 1us), 1);
  EXPECT_EQ(from_epoch(int64_t{-1}, 1ns), -1);
  EXPECT_EQ(from_epoch(1700000000.123, 1s), 1'700'000'000'123);
  EXPECT_EQ(from_epoch(INT64_MAX, 1s), std::nullopt);
  EXPECT_EQ(from_epoch(std::nan(""), 1s), std::nullopt);
}

}  // namespace
}  // namespace streambox::ingress
