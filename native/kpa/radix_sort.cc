#include "kpa/radix_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "memory/prefetch.h"

// A most-significant-digit radix sort. A pass scatters a range into buckets in scratch space. Small
// buckets are sorted back into place by Kernels::sort_block, which takes a fixed-size block of
// entries that may hold several buckets. Each large bucket gets a pass of its own. Digits are taken
// from the difference between a range's least and greatest keys, so common prefixes cost nothing. A
// pass is linear in its range and narrows that difference by at least two bits, so no keys can make
// the sort worse than linear, with a factor bounded by the key width.

namespace streambox::kpa_internal {
namespace {

// The base-2 logarithm of the bucket size to aim for. Buckets of 2 to 4 entries pack into blocks
// with little waste, and seldom outgrow one.
constexpr int kBucketSizeBits = 2;
// A range that needs a wider digit than this has outgrown the second-level cache. It is first cut
// by a narrow digit, since scattering to many places in memory is slow.
constexpr int kMaxDigitBits = 15;
constexpr int kNarrowDigitBits = 10;

struct Range {
  size_t begin;
  size_t size;
};

// Maps an entry to its bucket in one pass.
struct Digit {
  uint64_t min_key;
  int shift;
  size_t bucket_count;

  size_t operator()(const KeyPointer& entry) const { return (entry.key - min_key) >> shift; }
};

// How wide a digit would sort `size` entries in one pass.
int ideal_digit_bits(size_t size) {
  return std::max(2, static_cast<int>(std::bit_width(size - 1)) - kBucketSizeBits);
}

size_t max_buckets(size_t size) {
  return size_t{1} << std::min(ideal_digit_bits(size), kMaxDigitBits);
}

Digit choose_digit(KpaView entries) {
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const KeyPointer& entry : entries) {
    least = std::min(least, entry.key);
    greatest = std::max(greatest, entry.key);
  }
  const int span_bits = static_cast<int>(std::bit_width(greatest - least));
  const int ideal_bits = ideal_digit_bits(entries.size());
  const int digit_bits = ideal_bits <= kMaxDigitBits ? ideal_bits : kNarrowDigitBits;
  const int shift = std::max(0, span_bits - digit_bits);
  return {least, shift, ((greatest - least) >> shift) + 1};
}

bool is_sorted(KpaView entries) {
  return std::is_sorted(entries.begin(), entries.end(),
                        [](const KeyPointer& a, const KeyPointer& b) { return a.key < b.key; });
}

// Sorts at most a block of entries, touching no memory beyond them. `to` may be where they lie.
void sort_short(const Kernels& kernels, KpaView from, KeyPointer* to) {
  std::array<KeyPointer, kMaxBlock> padded;
  std::array<KeyPointer, kMaxBlock> sorted;
  std::fill_n(padded.begin(), kernels.block_size, KeyPointer{UINT64_MAX, nullptr});
  std::copy(from.begin(), from.end(), padded.begin());
  kernels.sort_block(padded.data(), sorted.data());
  std::copy_n(sorted.begin(), from.size(), to);
}

class RadixSorter {
 public:
  RadixSorter(const Kernels& kernels, SlabAllocator& allocator, std::span<KeyPointer> entries)
      : kernels_(kernels),
        entries_(entries),
        scratch_(allocator, entries.size()),
        bucket_starts_(allocator, max_buckets(entries.size()) + 1),
        pending_(allocator, entries.size() / kernels.block_size) {}

  void run() {
    pass({0, entries_.size()});
    while (pending_count_ > 0) {
      const Range range = pending_[--pending_count_];
      const KpaView bucket(&scratch_[range.begin], range.size);
      std::copy(bucket.begin(), bucket.end(), &entries_[range.begin]);
      if (!is_sorted(bucket)) pass(range);
    }
  }

 private:
  void pass(Range range) {
    const KpaView entries = entries_.subspan(range.begin, range.size);
    const Digit digit = choose_digit(entries);
    scatter(entries, digit, &scratch_[range.begin]);
    sort_buckets(range, digit);
  }

  void scatter(KpaView entries, Digit digit, KeyPointer* to) {
    size_t* starts = bucket_starts_.data();
    std::fill_n(starts, digit.bucket_count + 1, 0);
    for (size_t i = 0; i < entries.size(); ++i) {
      ++starts[digit(entries[i])];
      // The scratch space is seldom in cache, and fetching it in order is far quicker than letting
      // the scattered stores miss.
      prefetch_for_writing(to + i);
    }
    std::partial_sum(starts, starts + digit.bucket_count + 1, starts);
    // Filling each bucket from its end leaves the counter at its start.
    for (size_t i = entries.size(); i-- > 0;) to[--starts[digit(entries[i])]] = entries[i];
  }

  // Sorts the buckets from scratch space back into place. Each block starts at the start of a
  // bucket, and sorting it finishes every bucket that lies wholly within it. The output for a
  // bucket that crosses the block's end is overwritten later.
  void sort_buckets(Range range, Digit digit) {
    const KpaView from(&scratch_[range.begin], range.size);
    KeyPointer* to = &entries_[range.begin];
    const size_t block_size = kernels_.block_size;
    size_t done = 0;
    while (from.size() - done > block_size) {
      // This is the bucket of the first entry after the block. If that bucket also starts the
      // block, it is longer than a block, and needs a pass of its own.
      const size_t cut_bucket = digit(from[done + block_size]);
      if (bucket_starts_[cut_bucket] > done) {
        kernels_.sort_block(&from[done], to + done);
        done = bucket_starts_[cut_bucket];
      } else {
        const size_t end = bucket_starts_[cut_bucket + 1];
        pending_[pending_count_++] = {range.begin + done, end - done};
        done = end;
      }
    }
    if (done < from.size()) sort_short(kernels_, from.subspan(done), to + done);
  }

  const Kernels& kernels_;
  std::span<KeyPointer> entries_;
  SlabArray<KeyPointer> scratch_;
  SlabArray<size_t> bucket_starts_;
  // The buckets that are longer than a block, and are still in scratch space. They never overlap,
  // which bounds their number.
  SlabArray<Range> pending_;
  size_t pending_count_ = 0;
};

}  // namespace

void radix_sort(const Kernels& kernels, SlabAllocator& allocator, std::span<KeyPointer> entries) {
  if (is_sorted(entries)) return;
  if (entries.size() <= kernels.block_size) {
    sort_short(kernels, entries, entries.data());
  } else {
    RadixSorter(kernels, allocator, entries).run();
  }
}

}  // namespace streambox::kpa_internal
