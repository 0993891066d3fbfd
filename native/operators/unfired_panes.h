#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace streambox {

// Counts the windows that have rows which are in no fired pane yet, by the generation in which the
// first such row arrived. The owner begins a new generation to find out when all the rows before it
// have been fired, and so may be acknowledged to their source. For a stateful stage, the unfired
// rows are those that its DoFn has buffered.
//
// Each window keeps a tag that stands for its generation, or kNoTag if it has no unfired rows. A
// window that loses its tag by being spilled stays counted. Not thread-safe.
class UnfiredPanes {
 public:
  using Generation = uint32_t;
  static constexpr Generation kNone = UINT32_MAX;

  // Tags can be reused in rotation, since a generation cannot end before the earlier ones have.
  using Tag = uint8_t;
  static constexpr Tag kNoTag = 0;
  static constexpr Tag kLastTag = 127;

  // Starts a generation. Does nothing if `generation` is already the current one.
  void begin(Generation generation) {
    if (std::exchange(generation_, generation) == generation) return;
    older_ += std::exchange(newest_, 0);
    current_tag_ = static_cast<Tag>(current_tag_ % kLastTag + 1);
  }

  // Whether `tag` stands for a generation before the current one.
  bool is_older(Tag tag) const { return tag != kNoTag && tag != current_tag_; }

  // Notes that the window that keeps `tag` has unfired rows. If it had none, it gets the current
  // tag.
  void note_rows(Tag& tag) {
    if (tag != kNoTag) return;
    tag = current_tag_;
    ++newest_;
  }

  // Notes that the window that keeps `tag` has no more unfired rows, and clears the tag.
  void note_fired(Tag& tag) {
    if (tag != kNoTag) --(tag == current_tag_ ? newest_ : older_);
    tag = kNoTag;
  }

  // Merges the tags of two windows that merge, keeping the older tag in `into`.
  void merge(Tag& into, Tag& other) {
    if (into == kNoTag || is_older(other)) std::swap(into, other);
    note_fired(other);
  }

  // Returns the oldest generation that has unfired rows, or kNone. All the generations before the
  // current one count as the one just before it.
  Generation oldest() const {
    if (older_ > 0) return generation_ - 1;
    return newest_ > 0 ? generation_ : kNone;
  }

 private:
  Generation generation_ = 1;
  Tag current_tag_ = 1;
  // How many windows have the tag of an earlier generation, and how many have the current tag.
  size_t older_ = 0;
  size_t newest_ = 0;
};

}  // namespace streambox
