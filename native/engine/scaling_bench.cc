// What would cap a job on 64 cores. 64 simulated workers take turns on one thread, a call to the
// engine at a time, so the scheduler has as much in flight as it would there. User code costs only
// the writing of rows, which makes the locks weigh more than they do in a real job.

#include <benchmark/benchmark.h>

#include <random>

#include "engine/engine.h"
#include "engine/lock_census.h"
#include "engine/system_host.h"
#include "record/pane.h"

namespace streambox {
namespace {

constexpr uint32_t kWorkers = 64;
constexpr size_t kBudgetBytes = size_t{16} << 30;
constexpr uint32_t kKeyGroups = 1024;
// As Java's stages write them, and as many as one does between two watermarks.
constexpr size_t kBundleBytes = size_t{256} << 10;
constexpr size_t kBundlesPerRead = 4;
// The window of the StreamBox-HBM paper has ten million records.
constexpr Timestamp kWindowMillis = 1000;
constexpr uint64_t kRowsPerMilli = 10'000;
constexpr uint64_t kRows = 6 * kWindowMillis * kRowsPerMilli;

class SimulatedJob {
 public:
  SimulatedJob(std::vector<NodeSpec> nodes, uint64_t keys)
      : engine_({std::move(nodes), kWorkers, kBudgetBytes, kKeyGroups}, host_, dram_tier()),
        keys_(keys) {}

  // Returns how many bundles were read.
  uint64_t run() {
    std::vector<Worker> workers(kWorkers);
    for (size_t turn = 0; step(workers[turn % kWorkers]); ++turn) continue;
    return bundles_;
  }

 private:
  struct Worker {
    const Task* task = nullptr;
    size_t bundles = 0;
    Advice advice = Advice::kContinue;
    bool is_asleep = false;
  };

  struct SignallingHost final : SystemHost {
    void wake_one() override { is_signalled = true; }
    void wake_all() override { is_signalled = true; }

    bool is_signalled = false;
  };

  // Returns false once the job is over.
  bool step(Worker& worker) {
    if (worker.task == nullptr) {
      if (worker.is_asleep && !std::exchange(host_.is_signalled, false)) return true;
      const Engine::Next next = engine_.claim();
      worker = {next.task};
      worker.is_asleep = next.task == nullptr;
      return !next.over;
    }
    const Task& task = *worker.task;
    if (task.kind == TaskKind::kReadSplit) {
      if (read_on(worker)) return true;
    } else if (engine_.execute(task)) {
      engine_.complete(task.id, {.split_count = kWorkers});
    }
    worker.task = nullptr;
    return true;
  }

  // Returns whether the task goes on.
  bool read_on(Worker& worker) {
    const TaskId id = worker.task->id;
    if (worker.advice == Advice::kHelpDownstream || worker.advice == Advice::kWait) {
      if (const Task* nested = engine_.next_downstream(id)) engine_.complete(nested->id, {});
      worker.advice = engine_.advise(id);
    } else if (worker.advice == Advice::kYield || worker.bundles == kBundlesPerRead ||
               rows_ >= kRows) {
      engine_.complete(id, {.watermark = rows_ >= kRows ? kMaxTimestamp : time()});
      return false;
    } else {
      worker.advice = engine_.emit(id, 0, next_bundle());
      ++worker.bundles;
    }
    return true;
  }

  Timestamp time() const { return static_cast<Timestamp>(rows_ / kRowsPerMilli); }

  BundleRef next_bundle() {
    BundleRef bundle;
    BundleWriter writer(engine_.allocator(), kBundleBytes,
                        [&](BundleRef full) { bundle = std::move(full); });
    writer.start_span(Window::by_timestamp(), kNoPane);
    const std::span<Row> rows = writer.append_word_rows(SIZE_MAX);
    for (Row& row : rows) row = Row::of_words(time(), random_() % keys_, 1);
    rows_ += rows.size();
    ++bundles_;
    writer.flush();
    return bundle;
  }

  SignallingHost host_;
  Engine engine_;
  const uint64_t keys_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must be the same
  uint64_t rows_ = 0;
  uint64_t bundles_ = 0;
};

void on_64_workers(benchmark::State& state, decltype(NodeSpec::kind) kind, uint64_t keys) {
  using Micros = std::chrono::duration<double, std::micro>;
  std::vector<NodeSpec> nodes{{"read", {}, SourceSpec{}}, {"keyed", {{0, 0}}, std::move(kind)}};
  if (nodes.back().is_grouping()) nodes.push_back({"results", {{1, 0}}, StageSpec{}});
  // Every run does the same, so the least of their longest holds is one that was not interrupted.
  Micros longest_hold = Micros::max();
  while (state.KeepRunning()) {
    SimulatedJob job(nodes, keys);
    LockCensus::take();
    const Instant start = std::chrono::steady_clock::now();
    const auto bundles = static_cast<double>(job.run());
    const Micros work = std::chrono::steady_clock::now() - start;
    const LockCensus locks = LockCensus::take();
    state.counters["locks_a_bundle"] = static_cast<double>(locks.acquisitions) / bundles;
    state.counters["work_us_a_bundle"] = work.count() / bundles;
    state.counters["serial_us_a_bundle"] = Micros(locks.busiest_held).count() / bundles;
    longest_hold = std::min(longest_hold, Micros(locks.longest_hold));
    state.counters["longest_serial_us"] = longest_hold.count();
    state.counters["cap_in_cores"] = work / locks.busiest_held;
  }
}

Windowing seconds() { return {WindowAssigner(kWindowMillis, kWindowMillis, 0)}; }

BENCHMARK_CAPTURE(on_64_workers, count, GroupingSpec{seconds(), Aggregate::kSumInteger}, 100)
    ->Iterations(3);
BENCHMARK_CAPTURE(on_64_workers, sum, GroupingSpec{seconds(), Aggregate::kSumInteger}, 100'000)
    ->Iterations(3);
BENCHMARK_CAPTURE(on_64_workers, groups, GroupingSpec{seconds()}, 100'000)->Iterations(3);
BENCHMARK_CAPTURE(on_64_workers, stateful, StageSpec{.state = StateRules{seconds()}}, 100'000)
    ->Iterations(3);

}  // namespace
}  // namespace streambox

BENCHMARK_MAIN();
