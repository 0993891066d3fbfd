#pragma once

#include <vector>

#include "operators/grouping.h"
#include "testing/elements.h"

namespace streambox {

// A Grouping with its own memory, driven without an engine.
class TestGrouping {
 public:
  struct Fired {
    std::vector<Element> elements;
    std::vector<BundleSlice> bundle_slices;
  };

  explicit TestGrouping(const GroupingSpec& spec, size_t budget_bytes = 256 << 20,
                        uint32_t threads = 1)
      : allocator(dram_tier(), budget_bytes),
        grouping(allocator, spec, threads, /*key_groups=*/128) {}

  // Ingests the elements as one bundle, whose slab has at least `slab_bytes`.
  void ingest(const std::vector<Element>& elements, Timestamp epoch = kMinTimestamp,
              size_t slab_bytes = 0) {
    grouping.ingest(pack(allocator, elements, slab_bytes), epoch);
  }

  // Fires the windows that `watermark` closes. The elements of the result are sorted.
  Fired fire(Timestamp watermark = kMaxTimestamp) {
    Fired fired;
    const BundleSliceSink sink = [&](BundleSlice bundle_slice) {
      std::ranges::move(unpack(*bundle_slice.bundle, bundle_slice.rows),
                        std::back_inserter(fired.elements));
      fired.bundle_slices.push_back(std::move(bundle_slice));
    };
    while (const std::unique_ptr<WindowFiring> firing = grouping.close(watermark)) {
      for (auto phase = firing->next_phase(); !phase.empty(); phase = firing->next_phase()) {
        for (const Work& work : phase) work(sink);
      }
    }
    std::sort(fired.elements.begin(), fired.elements.end());
    return fired;
  }

  SlabAllocator allocator;
  Grouping grouping;
};

}  // namespace streambox
