#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>

#include "operators/stateful_shard.h"
#include "testing/eager_spilling.h"
#include "testing/keyed.h"
#include "testing/pages.h"
#include "testing/random.h"
#include "testing/scratch_directory.h"

namespace streambox {

// Owns one shard, and plays the engine's and the host's parts in its tasks. For one thread.
class StatefulShardTest : public testing::Test {
 protected:
  // The tests have one variable, "v0".
  static constexpr UserState::Range kVariable{"v0", "v1"};

  using Entries = std::map<std::string, std::string>;
  using OnVisit = std::function<void(const Visit&, uint32_t number)>;

  void start(const StateRules& new_rules, std::optional<SpillPolicy> spilling = std::nullopt) {
    rules = new_rules;
    shard.reset();
    area = spilling ? std::make_unique<SpillArea>(directory.path, *spilling) : nullptr;
    shard = std::make_unique<StatefulShard>(allocator, rules, ShardSpilling{area.get()});
  }

  std::vector<Visit> begin(const std::vector<Element>& rows, Clocks clocks) {
    const auto [headers, records] =
        shard->begin(batch_of(allocator, rows, rules.windowing, clocks), job);
    return read_visits(headers, records);
  }

  std::vector<Visit> run_task(const std::vector<Element>& rows, Clocks clocks,
                              const OnVisit& on_visit = nullptr) {
    std::vector<Visit> visits = begin(rows, clocks);
    for (uint32_t i = 0; on_visit && i < visits.size(); ++i) on_visit(visits[i], i);
    shard->end();
    if (area && ++task_count % 3 != 0) shard->memory().spill();
    return visits;
  }

  // Runs tasks for as long as the outlook asks for them, as the engine does.
  std::vector<Visit> run_due(Clocks clocks, const OnVisit& on_visit = nullptr) {
    std::vector<Visit> visits;
    for (int tasks = 0; shard->outlook().event_time < clocks.watermark ||
                        shard->outlook().processing_time < clocks.processing_time;
         ++tasks) {
      if (tasks == 100'000) throw std::logic_error("something stays due for ever");
      std::ranges::move(run_task({}, clocks, on_visit), std::back_inserter(visits));
    }
    return visits;
  }

  void mutate(const Mutations& mutations) { shard->mutate(mutations.bytes()); }

  // On a visit by one row in the global window.
  void mutate_global(const Mutations& mutations) {
    run_task({{0, "k"}}, {0, 0}, [&](const Visit&, uint32_t) { mutate(mutations); });
  }

  Entries query(uint32_t visit) {
    return read_entries(
        read_all(*shard->query(visit, kVariable, UserState::Detail::kValues)).bytes);
  }

  SlabAllocator allocator{dram_tier(), 64 << 20};
  const ScratchDirectory directory;
  std::unique_ptr<SpillArea> area;
  size_t task_count = 0;
  StateRules rules;
  StatefulShard::JobState job;
  std::unique_ptr<StatefulShard> shard;
};

}  // namespace streambox
