#pragma once

#include <memory>

#include "snapshot/frames.h"

namespace streambox {

// A fragment's full snapshot, sorted by key group as a cluster stores it. Only two kinds of node in
// a fragment have state: its head, which is the first node that takes its main input, and the
// views, which keep side inputs and come before the head. Each page has a node (4 bytes), a key
// group (4 bytes) and some frames, each after its length. The pages come in this order:
//
//   - the frames of the views, which are in no group;
//   - one empty page. Reading is quick up to here, and the next read does the sorting;
//   - the frames of the head, by flink_key_group(). Each group can be restored without the others.
//
// The snapshot is read once, in order, on any thread. It borrows the allocator and any spill area.
class GroupedSnapshot final : public PagedValues {
 public:
  struct Layout {
    uint32_t head = 0;
    // Whether the rows in the head's input queue must be stored in their keys' groups.
    bool is_keyed = false;
    uint32_t group_count = 1;
    // The groups that this subtask owns, both inclusive.
    uint32_t first_group = 0;
    uint32_t last_group = 0;
  };

  GroupedSnapshot(std::shared_ptr<const PagedValues> snapshot, const Layout& layout,
                  SlabAllocator& allocator, SpillArea* spill);
  ~GroupedSnapshot() override;

  // Returns the next page, whatever the cursor is.
  Page read(uint64_t cursor) const override;

 private:
  class Sorter;

  const std::unique_ptr<Sorter> sorter_;
};

}  // namespace streambox
