#include <algorithm>
#include <cstring>

#include "kpa/reduction.h"
#include "operators/group_writer.h"
#include "operators/large_groups.h"
#include "operators/reducer.h"
#include "record/pane.h"

namespace streambox {
namespace {

// Reads a group's values from the rows where they already lie.
class PagedGroup final : public PagedValues {
 public:
  PagedGroup(SlabAllocator& allocator, KpaView group, std::shared_ptr<const void> rows_owner)
      : entries_(allocator, group.size()), rows_owner_(std::move(rows_owner)) {
    std::ranges::copy(group, entries_.begin());
  }

  Page read(uint64_t cursor) const override {
    Page page;
    for (; cursor < entries_.size() && !page.is_full(); ++cursor) {
      page.add(entries_[cursor].row->value());
    }
    if (cursor < entries_.size()) page.next_cursor = cursor;
    return page;
  }

 private:
  SlabArray<KeyPointer> entries_;
  std::shared_ptr<const void> rows_owner_;
};

class GroupReducer final : public Reducer {
 public:
  explicit GroupReducer(SlabAllocator& allocator) : allocator_(allocator) {}

  void write_results(SortedEntries sorted, const Results& out) const override {
    reduce_keyed(sorted.entries, sorted.has_long_keys, [&](KpaView group) {
      size_t value_bytes = 0;
      for (const KeyPointer& entry : group) value_bytes += entry.row->value().size();
      const bool is_too_large = !can_be_packed(value_bytes, group.size());
      if (out.large != nullptr && (is_too_large || out.large->contains(group))) {
        out.large->add(group);
      } else if (is_too_large) {
        out.sink(paged_group(allocator_, {out.window, kOnlyPane, out.timestamp()},
                             group[0].row->key(),
                             std::make_shared<PagedGroup>(allocator_, group, out.rows_owner)));
      } else {
        write_packed(group, value_bytes, out);
      }
    });
  }

 private:
  static void write_packed(KpaView group, size_t value_bytes, const Results& out) {
    const auto count = static_cast<uint32_t>(group.size());
    char* next = out.writer.append_uninitialized(out.timestamp(), group[0].row->key(),
                                                 sizeof count + value_bytes);
    const char* const end = next + sizeof count + value_bytes;
    std::memcpy(next, &count, sizeof count);
    next += sizeof count;
    for (const KeyPointer& entry : group) {
      const std::string_view value = entry.row->value();
      // Copying a whole word is one instruction, and the next value overwrites the excess.
      if (entry.row->has_inline_value() && end - next >= Row::kInlineBytes) {
        std::memcpy(next, value.data(), Row::kInlineBytes);
      } else {
        std::memcpy(next, value.data(), value.size());
      }
      next += value.size();
    }
  }

  SlabAllocator& allocator_;
};

}  // namespace

std::unique_ptr<Reducer> make_group_reducer(SlabAllocator& allocator) {
  return std::make_unique<GroupReducer>(allocator);
}

}  // namespace streambox
