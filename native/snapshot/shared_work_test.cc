#include "snapshot/shared_work.h"

#include <gmock/gmock.h>

#include <latch>
#include <thread>

namespace streambox {
namespace {

TEST(SharedWork, FinishWaitsForTheOneThatAHelperHasTaken) {
  std::latch first_is_taken(1);
  std::latch second_is_done(1);
  std::vector<int> order;
  SharedWork work({[&] {
                     first_is_taken.count_down();
                     second_is_done.wait();
                     order.push_back(1);
                   },
                   [&] {
                     order.push_back(2);
                     second_is_done.count_down();
                   }});
  const std::jthread helper([&] { work.help(); });
  first_is_taken.wait();
  EXPECT_TRUE(work.any_untaken());
  work.finish();
  EXPECT_FALSE(work.any_untaken());
  EXPECT_THAT(order, testing::ElementsAre(2, 1));
}

TEST(SharedWork, AHelpersFailureIsThrownByFinish) {
  SharedWork work(
      {[] { throw std::length_error("first"); }, [] { throw std::range_error("next"); }});
  work.help();
  EXPECT_THROW(work.finish(), std::length_error);
}

}  // namespace
}  // namespace streambox
