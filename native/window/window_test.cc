#include <gmock/gmock.h>

#include <set>

#include "testing/elements.h"
#include "window/window_table.h"

namespace streambox {
namespace {

using testing::ElementsAre;
using testing::Pair;

// Compares the assigner with a brute-force search for the first and last windows that hold `time`,
// and for the start of its slice.
void expect_to_match_a_search(Timestamp size, Timestamp period, Timestamp offset, Timestamp time) {
  const auto starts_window = [&](Timestamp t) { return (t - offset) % period == 0; };
  std::set<Timestamp> starts;
  for (Timestamp start = time - size + 1; start <= time; ++start) {
    if (starts_window(start)) starts.insert(start);
  }
  Timestamp edge = time;
  while (!starts_window(edge) && !starts_window(edge - size)) --edge;

  const WindowAssigner assigner(size, period, offset);
  EXPECT_EQ(
      std::tuple(assigner.first_start(time), assigner.last_start(time), assigner.slice_start(time)),
      std::tuple(*starts.begin(), *starts.rbegin(), edge))
      << "size " << size << ", period " << period << ", offset " << offset << ", time " << time;
}

TEST(WindowAssigner, MatchesASearchAroundZeroAndAtBothEndsOfTime) {
  for (Timestamp size = 1; size <= 9; ++size) {
    for (Timestamp period = 1; period <= size; ++period) {
      for (Timestamp offset = 0; offset < period; ++offset) {
        for (Timestamp step = 0; step <= 40 && !HasFailure(); ++step) {
          for (const Timestamp time : {step - 20, kMinTimestamp + step, kMaxTimestamp - step}) {
            expect_to_match_a_search(size, period, offset, time);
          }
        }
      }
    }
  }
}

// A WindowAssigner's arguments are the windows' size, period and offset.
TEST(WindowAssigner, TheLargestDoesNotOverflow) {
  const WindowAssigner assigner(kMaxTimestamp, kMaxTimestamp, kMaxTimestamp - 1);
  EXPECT_EQ(assigner.first_start(kMinTimestamp), -kMaxTimestamp - 1);
  EXPECT_EQ(assigner.window_at(assigner.last_start(kMaxTimestamp)).max_timestamp,
            2 * kMaxTimestamp - 2);
}

TEST(WindowAssigner, RefusesImpossibleShapes) {
  EXPECT_THROW(WindowAssigner(10, 0, 0), std::invalid_argument);
  EXPECT_THROW(WindowAssigner(10, 5, -1), std::invalid_argument);
  EXPECT_THROW(WindowAssigner(10, 5, 5), std::invalid_argument);
  EXPECT_THROW(WindowAssigner(10, 11, 0), std::invalid_argument);
  EXPECT_THROW(WindowAssigner(kMaxTimestamp + 1, 5, 0), std::invalid_argument);
}

// is_closed() takes a window's maximum timestamp, and then the watermark.
TEST(Windowing, ClosesOnceTheWatermarkIsPastTheEndAndTheAllowedLateness) {
  EXPECT_FALSE(Windowing{}.is_closed(99, 99));
  EXPECT_TRUE(Windowing{}.is_closed(99, 100));
  EXPECT_FALSE(Windowing{.allowed_lateness = 5}.is_closed(99, 104));
  EXPECT_TRUE(Windowing{.allowed_lateness = 5}.is_closed(99, 105));
}

TEST(Windowing, EveryWindowClosesWithTheGlobalOneAtTheLatest) {
  for (const Timestamp end : {kMinTimestamp, Timestamp{0}, kEndOfGlobalWindow, INT64_MAX}) {
    EXPECT_FALSE(Windowing{.allowed_lateness = kForever}.is_closed(end, kEndOfGlobalWindow));
    for (const Timestamp lateness : {Timestamp{0}, Timestamp{5}, kForever}) {
      EXPECT_TRUE(Windowing{.allowed_lateness = lateness}.is_closed(end, kEndOfGlobalWindow + 1));
    }
  }
}

using Table = WindowTable<std::string>;

// Describes each closed window by its parts, which are the contents of its slices and of any
// explicit window that equals it. A star marks a part that a later window will read too.
std::vector<std::pair<Window, std::string>> take_all(Table& table, Timestamp watermark) {
  std::vector<std::pair<Window, std::string>> windows;
  while (const std::optional<Table::ClosedWindow> closed = table.take_closed(watermark)) {
    std::string parts;
    for (const Table::Part& part : closed->parts) {
      parts += *part.contents + (part.shared ? "*" : "");
    }
    windows.emplace_back(closed->window, parts);
  }
  return windows;
}

TEST(WindowTable, SlidingWindowsShareSlicesAndEmptyOnesAreSkipped) {
  Table table({WindowAssigner(15, 10, 0)});
  *table.slice(0) = "a";
  *table.slice(5) = "b";
  *table.slice(10) = "c";
  *table.slice(1005) = "d";
  EXPECT_THAT(take_all(table, 14), ElementsAre(Pair(Window::interval(-10, 5), "a*")));
  EXPECT_EQ(table.earliest(), Window::interval(0, 15));
  EXPECT_THAT(take_all(table, kMaxTimestamp), ElementsAre(Pair(Window::interval(0, 15), "abc*"),
                                                          Pair(Window::interval(10, 25), "c"),
                                                          Pair(Window::interval(1000, 1015), "d")));
  EXPECT_EQ(table.earliest(), std::nullopt);
}

TEST(WindowTable, AnExplicitWindowJoinsTheAssignerWindowThatItEquals) {
  Table table({WindowAssigner(10, 10, 0)});
  *table.slice(0) = "a";
  *table.window(Window::interval(0, 10)) = "b";
  *table.window(Window::interval(5, 10)) = "c";
  *table.window(Window::custom("x", 3)) = "d";
  *table.window(Window::global()) = "e";
  EXPECT_THAT(take_all(table, 10),
              ElementsAre(Pair(Window::custom("x", 3), "d"), Pair(Window::interval(0, 10), "ab"),
                          Pair(Window::interval(5, 10), "c")));
  EXPECT_EQ(table.earliest(), Window::global());
}

}  // namespace
}  // namespace streambox
