#include <benchmark/benchmark.h>
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "kpa/instruction_set.h"
#include "kpa/merge_runs.h"
#include "kpa/radix_sort.h"
#include "kpa/test_keys.h"

// Sort and merge on each instruction set, beside std::sort and Highway's vqsort. A sort's time
// includes copying its input into place. The argument "keys" is how many distinct keys to draw
// from, or 0 for any.

namespace streambox::kpa_internal {
namespace {

constexpr size_t kBudgetBytes = size_t{1} << 30;

// Branch predictors can learn a small input, so each benchmark cycles through several inputs, which
// together have at least this many entries.
constexpr size_t kMinEntriesOfAllInputs = 1 << 17;

using Entries = std::vector<KeyPointer>;

std::vector<Entries> make_inputs(size_t size, uint64_t distinct) {
  std::mt19937_64 random(size);
  std::vector<Entries> inputs((kMinEntriesOfAllInputs + size - 1) / size, Entries(size));
  for (Entries& input : inputs) {
    for (KeyPointer& entry : input) {
      entry.key = scrambled_key(random, distinct == 0 ? UINT64_MAX : distinct);
      // The pointer is never followed. Equal keys get equal pointers, so the check allows them in
      // any order.
      entry.row = std::bit_cast<const Row*>(~entry.key);
    }
  }
  return inputs;
}

// Times produce(allocator, turn, output), where `turn` is the index of an input, and checks the
// last output.
template <typename Produce>
void measure(benchmark::State& state, const std::vector<Entries>& inputs, Produce produce) {
  SlabAllocator allocator(dram_tier(), kBudgetBytes);
  SlabArray<KeyPointer> output(allocator, inputs.front().size());
  size_t turn = 0;
  while (state.KeepRunning()) {
    turn = (turn + 1) % inputs.size();
    produce(allocator, turn, std::span<KeyPointer>(output));
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(output.size()));

  Entries expected = inputs[turn];
  std::sort(expected.begin(), expected.end(), key_less);
  if (!std::equal(expected.begin(), expected.end(), output.begin(),
                  [](const KeyPointer& a, const KeyPointer& b) {
                    return a.key == b.key && a.row == b.row;
                  })) {
    state.SkipWithError("the output differs from std::sort's");
  }
}

// Null kernels stand for std::sort.
void sort_benchmark(benchmark::State& state, const Kernels* kernels) {
  const std::vector<Entries> inputs = make_inputs(state.range(0), state.range(1));
  measure(state, inputs, [&](SlabAllocator& allocator, size_t turn, std::span<KeyPointer> output) {
    std::copy(inputs[turn].begin(), inputs[turn].end(), output.begin());
    if (kernels != nullptr) {
      radix_sort(*kernels, allocator, output);
    } else {
      std::sort(output.begin(), output.end(),
                [](const KeyPointer& a, const KeyPointer& b) { return a.key < b.key; });
    }
  });
}

// Highway's pairs have the value first. Swapping the halves of each entry is not timed.
void vqsort_benchmark(benchmark::State& state) {
  std::vector<std::vector<hwy::K64V64>> inputs;
  for (const Entries& entries : make_inputs(state.range(0), state.range(1))) {
    auto& pairs = inputs.emplace_back();
    for (const KeyPointer& entry : entries) pairs.push_back({pairs.size(), entry.key});
  }
  std::vector<hwy::K64V64> output = inputs.front();
  const hwy::Sorter sorter;
  for (size_t turn = 0; state.KeepRunning(); ++turn) {
    std::ranges::copy(inputs[turn % inputs.size()], output.begin());
    sorter(output.data(), output.size(), hwy::SortAscending());
  }
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(output.size()));
  if (!std::ranges::is_sorted(output, {}, &hwy::K64V64::key)) {
    state.SkipWithError("the output is not sorted");
  }
}

void merge_benchmark(benchmark::State& state, const Kernels* kernels) {
  const size_t size = state.range(0);
  const size_t run_count = state.range(2);
  std::vector<size_t> ends;
  for (size_t run = 1; run <= run_count; ++run) ends.push_back(size * run / run_count);

  std::vector<Entries> inputs = make_inputs(size, state.range(1));
  std::vector<std::vector<KpaView>> runs;
  runs.reserve(inputs.size());
  for (Entries& input : inputs) runs.push_back(sort_into_runs(input, ends));
  measure(state, inputs, [&](SlabAllocator& allocator, size_t turn, std::span<KeyPointer> output) {
    merge_runs(*kernels, allocator, runs[turn], output);
  });
}

void sort_sizes(benchmark::internal::Benchmark* sort) {
  sort->ArgNames({"size", "keys"})
      ->ArgsProduct({{2'048, 16'384, 262'144, 10'000'000}, {0, 10'000, 100, 1}});
}

void register_sort(const std::string& name, const Kernels* kernels) {
  benchmark::RegisterBenchmark(("sort/" + name).c_str(), sort_benchmark, kernels)
      ->Apply(sort_sizes);
}

void register_merge(const std::string& name, const Kernels* kernels) {
  benchmark::RegisterBenchmark(("merge/" + name).c_str(), merge_benchmark, kernels)
      ->ArgNames({"size", "keys", "runs"})
      ->ArgsProduct({{16'384, 131'072}, {0, 100}, {2, 8, 32, 100}});
}

}  // namespace
}  // namespace streambox::kpa_internal

int main(int argc, char** argv) {
  namespace kpa = streambox::kpa_internal;
  kpa::register_sort("std", nullptr);
  benchmark::RegisterBenchmark("sort/vqsort", kpa::vqsort_benchmark)->Apply(kpa::sort_sizes);
  for (const kpa::Kernels* kernels : kpa::supported_kernels()) {
    kpa::register_sort(kernels->name, kernels);
    kpa::register_merge(kernels->name, kernels);
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
}
