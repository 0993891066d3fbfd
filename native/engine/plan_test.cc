#include <functional>

#include "engine/plan_decoder.h"
#include "engine/test_engine.h"
#include "plan.pb.h"

namespace streambox {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Plan valid_plan() {
  return {{source(), view(0), grouping({{0, 0}}), stage(2, {{1}})}, 1, 1 << 20, 128};
}

void expect_invalid(const std::string& fault, const std::function<void(Plan&)>& damage) {
  Plan plan = valid_plan();
  damage(plan);
  EXPECT_THAT([&] { validate(plan); }, ThrowsMessage<std::invalid_argument>(HasSubstr(fault)));
}

TEST(Plan, RefusesLimitsOutOfRange) {
  EXPECT_NO_THROW(validate(valid_plan()));
  expect_invalid("thread count", [](Plan& bad) { bad.threads = 0; });
  expect_invalid("thread count", [](Plan& bad) { bad.threads = Plan::kMostThreads + 1; });
  expect_invalid("key group count", [](Plan& bad) { bad.key_groups = 0; });
  expect_invalid("key group count", [](Plan& bad) { bad.key_groups = Plan::kMostKeyGroups + 1; });
  expect_invalid("memory budget", [](Plan& bad) { bad.memory_budget_bytes = 0; });
}

TEST(Plan, RefusesWrongEdgesAndNamesTheNode) {
  expect_invalid("'read' is a source with inputs", [](Plan& bad) { bad.nodes[0].inputs = {{}}; });
  expect_invalid("'group' reads a node that does not come before", [](Plan& bad) {
    bad.nodes[2] = grouping({{2, 0}});
  });
  expect_invalid("'process' has a view as a main input",
                 [](Plan& bad) { bad.nodes[3] = stage(1); });
  expect_invalid("only port 0", [](Plan& bad) { bad.nodes[3].inputs[0].port = 1; });
  expect_invalid("feeds only stages", [](Plan& bad) { bad.nodes[3] = view(2); });
  expect_invalid("not an earlier view", [](Plan& bad) { bad.nodes[3] = stage(2, {{0}}); });
  expect_invalid("not an earlier view", [](Plan& bad) { bad.nodes[3] = stage(2, {{99}}); });
}

TEST(Plan, RefusesDurationsOutOfRange) {
  for (const Timestamp duration : {Timestamp{-1}, kForever + 1}) {
    const Windowing windowing{.closing_delay = duration};
    expect_invalid("retention", [&](Plan& bad) {
      bad.nodes[3] = stage(2, {{1, false, duration}});
    });
    expect_invalid("'view' has a delay",
                   [&](Plan& bad) { bad.nodes[1].kind = ViewSpec{windowing}; });
    expect_invalid("'group' has a delay",
                   [&](Plan& bad) { bad.nodes[2].kind = GroupingSpec{windowing}; });
  }
}

TEST_F(TestEngine, RefusesAnInvalidPlan) { EXPECT_THROW(start({stage(0)}), std::invalid_argument); }

class PlanDecoder : public testing::Test {
 protected:
  PlanDecoder() { message.set_version(proto::Plan::CURRENT); }

  proto::Node& add_node() {
    proto::Node& node = *message.add_nodes();
    node.set_name("step");
    return node;
  }

  Plan decode() const { return decode_plan(message.SerializeAsString()); }

  template <typename Kind>
  Kind decode_last() const {
    return std::get<Kind>(decode().nodes.back().kind);
  }

  void expect_refusal(const std::string& fault) const {
    EXPECT_THAT([&] { decode(); }, ThrowsMessage<std::invalid_argument>(HasSubstr(fault)));
  }

  proto::Plan message;
};

TEST_F(PlanDecoder, ReadsLimitsSourcesAndStages) {
  message.set_threads(3);
  message.set_memory_budget_bytes(uint64_t{5} << 40);
  message.set_key_groups(7);
  add_node().mutable_source()->set_bounded(true);
  proto::Node& node = add_node();
  node.add_inputs()->set_node(4);
  node.add_inputs()->set_port(2);
  proto::SideInput& side = *node.mutable_stage()->add_side_inputs();
  side.set_view(6);
  side.set_needs_whole_view(true);
  side.set_retention(8);

  using testing::ElementsAre;
  using testing::FieldsAre;
  const Plan plan = decode();
  EXPECT_THAT(plan, FieldsAre(testing::SizeIs(2), 3, uint64_t{5} << 40, 7, testing::IsEmpty()));
  EXPECT_TRUE(std::get<SourceSpec>(plan.nodes[0].kind).bounded);
  EXPECT_EQ(plan.nodes[1].name, "step");
  EXPECT_THAT(plan.nodes[1].inputs, ElementsAre(FieldsAre(4, 0), FieldsAre(0, 2)));
  EXPECT_THAT(decode_last<StageSpec>().side_inputs, ElementsAre(FieldsAre(6, true, 8)));
}

TEST_F(PlanDecoder, ReadsWindowing) {
  proto::Windowing& windowing = *add_node().mutable_view()->mutable_windowing();
  windowing.set_closing_delay(9);
  EXPECT_EQ(decode_last<ViewSpec>().windowing.closing_delay, 9);
  EXPECT_FALSE(decode_last<ViewSpec>().windowing.grid);
  windowing.mutable_grid()->set_size(30);
  windowing.mutable_grid()->set_period(20);
  windowing.mutable_grid()->set_offset(3);
  const WindowGrid grid = decode_last<ViewSpec>().windowing.grid.value();
  EXPECT_EQ(grid.window_at(grid.last_start(25)), Window::interval(23, 53));
  windowing.mutable_grid()->set_period(0);
  expect_refusal("node 'step': windows need");
}

TEST_F(PlanDecoder, ReadsEveryReductionAndMode) {
  using Message = proto::Grouping;
  Message& grouping = *add_node().mutable_grouping();
  EXPECT_EQ(decode_last<GroupingSpec>().aggregate, std::nullopt);
  for (const auto& [reduction, aggregate] :
       {std::pair{Message::SUM_INTEGER, Aggregate::kSumInteger},
        {Message::MIN_INTEGER, Aggregate::kMinInteger},
        {Message::MAX_INTEGER, Aggregate::kMaxInteger},
        {Message::SUM_DOUBLE, Aggregate::kSumDouble},
        {Message::MIN_DOUBLE, Aggregate::kMinDouble},
        {Message::MAX_DOUBLE, Aggregate::kMaxDouble},
        {Message::MEAN, Aggregate::kMean}}) {
    grouping.set_reduction(reduction);
    EXPECT_EQ(decode_last<GroupingSpec>().aggregate, aggregate);
  }
  for (const auto& [number, mode] : {std::pair{Message::AUTO, GroupingMode::kAuto},
                                     {Message::SORT, GroupingMode::kSort},
                                     {Message::HASH, GroupingMode::kHash}}) {
    grouping.set_mode(number);
    EXPECT_EQ(decode_last<GroupingSpec>().mode, mode);
  }
}

TEST_F(PlanDecoder, RefusesWhatANewerWriterMightSend) {
  proto::Node& node = add_node();
  expect_refusal("node 'step': it is of no known kind");
  node.mutable_grouping()->set_mode(static_cast<proto::Grouping::Mode>(99));
  expect_refusal("node 'step': unknown grouping mode 99");
  node.mutable_grouping()->clear_mode();
  node.mutable_grouping()->set_reduction(static_cast<proto::Grouping::Reduction>(99));
  expect_refusal("node 'step': unknown reduction 99");
}

TEST_F(PlanDecoder, RefusesOtherVersions) {
  message.set_version(static_cast<proto::Plan::Version>(proto::Plan::CURRENT + 1));
  expect_refusal("is of version " + std::to_string(proto::Plan::CURRENT + 1));
  message.clear_version();
  expect_refusal("is of version 0");
}

TEST_F(PlanDecoder, RefusesATruncatedMessage) {
  add_node();
  std::string bytes = message.SerializeAsString();
  bytes.pop_back();
  EXPECT_THAT([&] { decode_plan(bytes); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("not a Plan message")));
}

}  // namespace
}  // namespace streambox
