// A trigger does not fire between the parts of one task's output.

#include "engine/test_engine.h"

namespace streambox {
namespace {

class WholeBundles : public TestEngine {
 protected:
  void start_with_budget(size_t budget) {
    const TriggeredSpec each_element{.panes = {.trigger = {TriggerSpec::Kind::kAlways}},
                                     .aggregate = Aggregate::kSumInteger};
    start({source(), {"sum", {{0, 0}}, each_element, true}, stage(1)}, 8, budget);
    split({2});
  }

  std::string next_sum() {
    const Task& pane = run_until(2);
    std::string sum = inputs_of(pane).at(0).value;
    finish(pane);
    return sum;
  }

  static std::vector<Element> ones(size_t count) { return std::vector<Element>(count, one(0)); }
};

TEST_F(WholeBundles, ATasksRowsAreInOnePaneWhateverOtherTasksDo) {
  start_with_budget(kBudgetBytes);
  const Task& slow = claim_read();
  const Task& quick = claim_read();
  // These are more rows than a batch would otherwise have.
  emit(slow, ones(30'000));
  emit(quick, ones(1));
  finish(quick, kMaxTimestamp);
  EXPECT_EQ(next_sum(), field_of(int64_t{1}));
  emit(slow, ones(2));
  EXPECT_TRUE(is_idle());
  finish(slow);
  EXPECT_EQ(next_sum(), field_of(int64_t{30'002}));
}

TEST_F(WholeBundles, OutputThatWouldFillMemoryGoesAhead) {
  start_with_budget(2 << 20);
  const Task& read = claim_read();
  emit(read, ones(11'000));
  EXPECT_EQ(next_sum(), field_of(int64_t{11'000}));
}

}  // namespace
}  // namespace streambox
