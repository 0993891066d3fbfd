// Random jobs against a model. A Scenario is a job as data: a plan, its user code and its input.
// simulate() runs one on this thread, with its threads interleaved as a seed decides. It throws if
// the results differ from the model's, as do simulate_crashes() and run_on_threads().
//
// To run other seeds:
//   STREAMBOX_SEED=17 engine_test --gtest_filter='Simulation.*'      replays one
//   STREAMBOX_SEEDS=100000 engine_test --gtest_filter='Simulation.*' runs that many

#include <gmock/gmock.h>

#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "engine/engine.h"
#include "testing/eager_spilling.h"
#include "testing/failing_tier.h"
#include "testing/random.h"
#include "testing/scratch_directory.h"
#include "testing/simulator.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <sanitizer/common_interface_defs.h>
#endif

namespace streambox {
namespace {

constexpr size_t kFewRecords = 100;
// Enough records to fill the hash tables, and to make windows so large that several tasks close
// each, by ranges of keys.
constexpr size_t kManyRecords = 20'000;

std::optional<uint64_t> from_environment(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables
  return text == nullptr ? std::nullopt : std::optional(std::stoull(text));
}

volatile uint64_t running_seed = 0;

// A crash leaves GoogleTest no time to print its trace.
void report_seed() { std::fprintf(stderr, "STREAMBOX_SEED=%" PRIu64 "\n", running_seed); }

void report_seed_on_crash() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  __sanitizer_set_death_callback(report_seed);
  const auto signals = {SIGABRT};
#else
  const auto signals = {SIGABRT, SIGSEGV};
#endif
  for (const int signal : signals) {
    std::signal(signal, [](int raised) {
      report_seed();
      std::signal(raised, SIG_DFL);
      std::raise(raised);
    });
  }
}

void for_each_seed(uint64_t usual_count, const std::function<void(uint64_t)>& check) {
  report_seed_on_crash();
  const std::optional<uint64_t> only = from_environment("STREAMBOX_SEED");
  const uint64_t count = from_environment("STREAMBOX_SEEDS").value_or(only ? 1 : usual_count);
  for (uint64_t seed = only.value_or(0); seed < only.value_or(0) + count; ++seed) {
    running_seed = seed;
    SCOPED_TRACE("STREAMBOX_SEED=" + std::to_string(seed));
    ASSERT_NO_THROW(check(seed));
    if (testing::Test::HasFailure()) return;
  }
}

Scenario spilling(Scenario scenario, const ScratchDirectory& directory, uint64_t seed) {
  Random random(seed);
  scenario.spill_directory = directory.path;
  scenario.spill_policy = eager_spill_policy(random);
  return scenario;
}

TEST(Simulation, SmallJobsThatSpillAgreeWithTheModel) {
  const ScratchDirectory directory;
  for_each_seed(100, [&](uint64_t seed) {
    simulate(spilling(random_scenario(seed, kFewRecords), directory, seed), seed);
  });
}

TEST(Simulation, SmallJobsAgreeWithTheModel) {
  for_each_seed(300, [](uint64_t seed) { simulate(random_scenario(seed, kFewRecords), seed); });
}

TEST(Simulation, SmallJobsThatCrashAgreeWithTheModel) {
  const ScratchDirectory directory;
  for_each_seed(80, [&](uint64_t seed) {
    const Scenario scenario = random_scenario(seed, kFewRecords);
    simulate_crashes(seed % 2 == 0 ? scenario : spilling(scenario, directory, seed), seed);
  });
}

TEST(Simulation, LargeJobsAgreeWithTheModel) {
  for_each_seed(3, [](uint64_t seed) { simulate(random_scenario(seed, kManyRecords), seed); });
}

TEST(Simulation, WithOneSplitLatenessDoesNotDependOnScheduling) {
  for_each_seed(40, [](uint64_t seed) {
    Scenario scenario = random_scenario(seed, kFewRecords, SplitCount::kOnlyOne);
    scenario.threads = 1;
    const JobResults alone = simulate(scenario, seed);
    scenario.threads = 16;
    const JobResults together = simulate(scenario, seed + 1);
    EXPECT_EQ(alone.late_rows, together.late_rows);
    EXPECT_TRUE(alone.processed == together.processed);
  });
}

TEST(Simulation, ARefusedAllocationFailsTheJobAndLeaksNothing) {
  for_each_seed(12, [](uint64_t seed) {
    const Scenario scenario = random_scenario(seed, kFewRecords);
    // A first run refuses nothing, and counts the requests for memory. Each later run refuses one.
    FailingTier counter;
    simulate(scenario, seed, counter);
    for (size_t request = 0; request < counter.requests(); request += 1 + request / 2) {
      FailingTier tier(request);
      EXPECT_THAT([&] { simulate(scenario, seed, tier); },
                  testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("system refused")));
      EXPECT_EQ(tier.held_bytes(), 0) << "after refusing request " << request;
    }
  });
}

// The parameter is the number of threads.
class RealThreads : public testing::TestWithParam<uint32_t> {
 protected:
  static void run(uint64_t seed, size_t max_records) {
    Scenario scenario = random_scenario(seed + 1000 * GetParam(), max_records);
    scenario.threads = GetParam();
    run_on_threads(scenario, seed);
  }
};

TEST_P(RealThreads, SmallJobsAgreeWithTheModel) {
  for_each_seed(15, [](uint64_t seed) { run(seed, kFewRecords); });
}

TEST_P(RealThreads, TheSchedulingModesThatAreBenchmarkBaselinesChangeNoResult) {
  for_each_seed(6, [](uint64_t seed) {
    Scenario scenario = random_scenario(seed, kFewRecords);
    scenario.threads = GetParam();
    scenario.scheduling =
        seed % 2 == 0 ? Plan::Scheduling::kEpochsInOrder : Plan::Scheduling::kNoPriority;
    run_on_threads(scenario, seed);
  });
}

TEST_P(RealThreads, LargerJobsAgreeWithTheModel) {
  for_each_seed(1, [](uint64_t seed) { run(seed, kManyRecords / 4); });
}

TEST_P(RealThreads, JobsThatSpillAgreeWithTheModel) {
  const ScratchDirectory directory;
  for_each_seed(5, [&](uint64_t seed) {
    Scenario scenario = spilling(random_scenario(seed, 3 * kFewRecords), directory, seed);
    scenario.threads = GetParam();
    run_on_threads(scenario, seed);
  });
}

INSTANTIATE_TEST_SUITE_P(, RealThreads, testing::Values(1, 2, 16, 64),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace streambox
