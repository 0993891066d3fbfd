#include "kpa/cluster.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "memory/prefetch.h"
#include "record/bundle_layout.h"
#include "record/bundle_writer.h"
#include "record/copy_field.h"

namespace streambox {
namespace {

// Fewer rows are not worth a bundle of their own.
constexpr size_t kMinRows = 128;
// Rows of more bytes than this would no longer be in cache, so copying them would be slow.
constexpr size_t kMaxBytes = size_t{1} << 20;
// Larger rows use their cache lines well wherever they lie.
constexpr size_t kMaxMeanRowBytes = 128;
// The new slab is seldom in cache, so it is fetched this far ahead of the copy.
constexpr ptrdiff_t kPrefetchBytes = 1024;

size_t bytes_of_rows(KpaView entries) {
  size_t bytes = 0;
  for (const KeyPointer& entry : entries) {
    bytes += BundleWriter::row_bytes(entry.row->key().size(), entry.row->value().size());
  }
  return bytes;
}

// `bytes` is the room that the rows take in a bundle.
void copy_to_bundle(SlabAllocator& allocator, Kpa& run, size_t bytes) {
  // The bundle is a header, the rows and one span, with the arena at the end of the slab.
  Slab slab =
      allocator.allocate(sizeof(BundleHeader) + sizeof(SpanRecord) + bytes, Structure::kRecords);
  *reinterpret_cast<BundleHeader*>(slab.data()) = {static_cast<uint32_t>(run.size()), 1};
  Row* copy = reinterpret_cast<Row*>(slab.data() + sizeof(BundleHeader));
  char* arena =
      reinterpret_cast<char*>(slab.data()) + slab.size() - (bytes - run.size() * sizeof(Row));
  const auto copy_to_arena = [&](std::string_view field) {
    const uint64_t word = Row::arena_word(field.size(), arena - reinterpret_cast<char*>(copy));
    arena = copy_field(field, arena);
    return word;
  };
  const char* const end = reinterpret_cast<char*>(slab.data()) + slab.size();
  const auto prefetch_ahead_of = [end](const char* next) {
    prefetch_for_writing(next + std::min(kPrefetchBytes, end - next - 1));
  };
  for (KeyPointer& entry : run.entries) {
    prefetch_ahead_of(reinterpret_cast<const char*>(copy));
    prefetch_ahead_of(arena);
    const Row& row = *entry.row;
    *copy = {row.head, row.has_inline_key() ? row.key_word : copy_to_arena(row.key()),
             row.has_inline_value() ? row.value_word : copy_to_arena(row.value())};
    entry.row = copy++;
  }
  // The span's window and pane have no bytes to store in the arena.
  *reinterpret_cast<SpanRecord*>(copy) =
      SpanRecord::make(0, Window(), {}, [](std::string_view) { return uint32_t{0}; });
  run.bundles = {std::make_shared<const Bundle>(std::move(slab))};
}

}  // namespace

// Copies a sorted run's rows to one new bundle in key order, so that reading them by key later
// takes fewer cache misses. The run is left as it is if the copy would not pay.
void cluster_rows(SlabAllocator& allocator, Kpa& run) {
  // A row that holds its own value is read with one cache miss, which costs less than the copy.
  // The first row stands for all.
  if (run.size() < kMinRows || run.entries[0].row->has_inline_value()) return;
  const size_t bytes = bytes_of_rows(run.view());
  if (bytes > std::min(kMaxBytes, run.size() * kMaxMeanRowBytes)) return;
  copy_to_bundle(allocator, run, bytes);
}

void copy_rows(SlabAllocator& allocator, Kpa& run) {
  copy_to_bundle(allocator, run, bytes_of_rows(run.view()));
}

}  // namespace streambox
