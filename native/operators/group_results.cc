#include "operators/group_results.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kpa/reduction.h"
#include "memory/prefetch.h"
#include "operators/group_writer.h"
#include "operators/large_groups.h"
#include "record/copy_field.h"
#include "record/pane.h"

namespace streambox {
namespace {

// Prefetching more of a group's values than this would push the first ones out of the cache again.
constexpr size_t kMaxPrefetchedBytes = size_t{128} << 10;
// A join's entries are matched and then copied in blocks of about this many, so that their rows are
// still in cache for the copy.
constexpr size_t kEntriesPerBlock = 512;

// A group that is read in pages, straight from the rows of its window. It keeps those rows alive.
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

// Writes one row whose value is a 32-bit count and then the group's values, end to end.
// `value_bytes` is the total size of those values.
void write_packed(KpaView group, size_t value_bytes, const WindowOutput& out) {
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
      copy_field(value, next);
    }
    next += value.size();
  }
}

bool has_sides(KpaView group, SideSet missing) {
  for (size_t i = 0; missing != 0 && i < group.size(); ++i) {
    missing &= ~(SideSet{1} << JoinTag::of(group[i].row->value()).side());
  }
  return missing == 0;
}

// Removes the entries whose resident key no other entry has. This reads no row.
std::span<KeyPointer> without_single_entries(std::span<KeyPointer> sorted) {
  size_t kept = 0;
  bool equals_previous = false;
  for (size_t i = 0; i < sorted.size(); ++i) {
    const bool equals_next = i + 1 < sorted.size() && sorted[i].key == sorted[i + 1].key;
    sorted[kept] = sorted[i];
    kept += static_cast<size_t>(equals_previous) | static_cast<size_t>(equals_next);
    equals_previous = equals_next;
  }
  return sorted.first(kept);
}

// Removes the entries of each resident key that lacks a required side. The sizes and sides of
// groups follow no pattern, so no branch depends on them.
std::span<KeyPointer> without_unmatched(std::span<KeyPointer> sorted, SideSet required_sides) {
  // The tags are apart from their rows, so they are fetched in a pass of their own.
  kpa_internal::for_each_prefetched(
      sorted, [](const KeyPointer& entry) { prefetch_line(entry.row->value().data()); });
  size_t kept = 0;
  size_t kept_before_tie = 0;
  SideSet sides = 0;
  for (size_t i = 0; i < sorted.size(); ++i) {
    const KeyPointer entry = sorted[i];
    const bool tie_goes_on = i + 1 < sorted.size() && sorted[i + 1].key == entry.key;
    sorted[kept++] = entry;
    sides |= SideSet{1} << JoinTag::of(entry.row->value()).side();
    // Each mask is all ones or all zeros.
    const size_t in_tie = -static_cast<size_t>(tie_goes_on);
    const size_t is_matched = -static_cast<size_t>((required_sides & ~sides) == 0);
    kept -= (kept - kept_before_tie) & ~(in_tie | is_matched);
    kept_before_tie += (kept - kept_before_tie) & ~in_tie;
    sides &= in_tie;
  }
  return sorted.first(kept);
}

}  // namespace

void write_groups(SlabAllocator& allocator, SortedEntries sorted, const WindowOutput& out,
                  SideSet required_sides) {
  // Only a window that has spilled has `large_groups`, which gathers the values of large groups on
  // disk. The caller writes their results last.
  const bool has_groups_on_disk = out.large_groups != nullptr && !out.large_groups->empty();
  // The function is called once for each key, with that key's entries.
  const auto write_group = [&](KpaView group) {
    if (has_groups_on_disk) {
      if (out.large_groups->contains(group)) return out.large_groups->add(group);
      if (!has_sides(group, required_sides)) return;
    }
    size_t value_bytes = 0;
    for (const KeyPointer& entry : group) {
      const std::string_view value = entry.row->value();
      value_bytes += value.size();
      // A long value lies apart from its row, so copying it would wait for memory again.
      if (!entry.row->has_inline_value() && value_bytes <= kMaxPrefetchedBytes) {
        prefetch_bytes(value.data(), value.size());
      }
    }
    if (can_be_packed(value_bytes, group.size())) {
      write_packed(group, value_bytes, out);
    } else if (out.large_groups != nullptr) {
      out.large_groups->add(group);
    } else {
      out.sink(paged_group(allocator, {out.window, kOnlyPane, out.timestamp()}, group[0].row->key(),
                           std::make_shared<PagedGroup>(allocator, group, out.rows_owner)));
    }
  };
  if (required_sides == 0 || has_groups_on_disk) {
    return reduce_keyed(sorted.entries, sorted.has_long_keys, write_group);
  }
  std::span<KeyPointer> rest =
      std::popcount(required_sides) > 1 ? without_single_entries(sorted.entries) : sorted.entries;
  while (!rest.empty()) {
    const size_t count =
        kpa_internal::end_of_tie(rest, std::min(kEntriesPerBlock, rest.size()) - 1);
    reduce_keyed(without_unmatched(rest.first(count), required_sides), sorted.has_long_keys,
                 write_group);
    rest = rest.subspan(count);
  }
}

}  // namespace streambox
