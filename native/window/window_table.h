#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "window/windowing.h"

namespace streambox {

// The open windows of one operator. Contents are kept by slice for records windowed by timestamp,
// and by window for the rest; a closing window gathers both. Not thread-safe.
//
// Where contents can be folded and very many windows overlap, a window is given blocks in place of
// most of its slices. A block stands for an aligned stretch of 8, 64, 512 or more periods, as a
// node of a segment tree does, so a window has a few dozen parts however long it is.
template <typename Contents>
class WindowTable {
 public:
  struct Part {
    std::shared_ptr<Contents> contents;
    // Whether a later window will read these contents too.
    bool shared;
  };

  // It is empty until its sources have been folded into it. Those are of lower levels.
  struct NewBlock {
    std::shared_ptr<Contents> contents;
    size_t level;
    std::vector<Part> sources;
  };

  struct ClosedWindow {
    Window window;
    std::vector<Part> parts;
    std::vector<NewBlock> new_blocks;

    // Also those that it reads only through its new blocks.
    template <typename Visit>
    void for_each_part(Visit visit) const {
      std::ranges::for_each(parts, visit);
      for (const NewBlock& block : new_blocks) std::ranges::for_each(block.sources, visit);
    }
  };

  explicit WindowTable(const Windowing& windowing, bool can_fold = false) : windowing_(windowing) {
    if (!can_fold || !windowing.assigner) return;
    const Timestamp longest = windowing.assigner->size() / kMinBlocksPerWindow;
    for (Timestamp length = windowing.assigner->period(); length <= longest / kPartsPerBlock;) {
      block_lengths_.push_back(length *= kPartsPerBlock);
    }
  }

  // Slices and windows.
  size_t size() const { return slices_.size() + windows_.size(); }

  // None of the slice's windows may have closed.
  std::shared_ptr<Contents> slice(Timestamp start) { return find_or_add(slices_, start); }
  std::shared_ptr<Contents> window(const Window& window) { return find_or_add(windows_, window); }

  // For a snapshot. A place is a window, or a slice as one that is by timestamp and has its start.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& [start, contents] : slices_) visit(slice_at(start), *contents);
    for (const auto& [named, contents] : windows_) visit(named, *contents);
  }
  static Window slice_at(Timestamp start) { return {0, start, Window::Kind::kByTimestamp, {}}; }
  bool has(const Window& place) const {
    return is_slice(place) ? slices_.contains(place.start) : windows_.contains(place);
  }
  std::shared_ptr<Contents> at(const Window& place) {
    return is_slice(place) ? slice(place.start) : window(place);
  }
  // Of the first window that has what is at the place.
  Timestamp first_end(const Window& place) const {
    return is_slice(place) ? end_of_first_window(place.start) : place.max_timestamp;
  }
  Timestamp next_start() const { return next_start_; }
  // Of several subtasks' the latest counts, since one that had no rows fell behind.
  void raise_next_start(Timestamp start) { next_start_ = std::clamp(start, next_start_, kForever); }

  // The open window that ends first, if any has contents.
  std::optional<Window> earliest() const {
    std::optional<Window> first = earliest_unassigned();
    if (!windows_.empty() && (!first || windows_.begin()->first < *first)) {
      first = windows_.begin()->first;
    }
    return first;
  }

  // Calls visit(end, contents) until that returns false, from the contents that are needed last.
  // `end` is that of the first window to have them.
  template <typename Visit>
  void for_each_from_last(Visit visit) const {
    auto slice = slices_.rbegin();
    auto named = windows_.rbegin();
    const auto slice_end = [&] { return end_of_first_window(slice->first); };
    for (bool goes_on = true; goes_on && (slice != slices_.rend() || named != windows_.rend());) {
      if (slice == slices_.rend() ||
          (named != windows_.rend() && named->first.max_timestamp > slice_end())) {
        goes_on = visit(named->first.max_timestamp, named->second);
        ++named;
      } else {
        goes_on = visit(slice_end(), slice->second);
        ++slice;
      }
    }
  }

  // Removes and returns the earliest window, if `watermark` closes it and it ends before `limit`.
  std::optional<ClosedWindow> take_closed(Timestamp watermark, Timestamp limit = INT64_MAX) {
    std::optional<Window> first = earliest();
    if (!first || first->max_timestamp >= limit ||
        !windowing_.is_closed(first->max_timestamp, watermark)) {
      return std::nullopt;
    }
    ClosedWindow closed{std::move(*first), {}};
    if (closed.window == earliest_unassigned()) take_slices(closed);
    if (auto named = windows_.extract(closed.window)) {
      closed.parts.push_back({std::move(named.mapped()), false});
    }
    return closed;
  }

 private:
  static constexpr Timestamp kPartsPerBlock = 8;
  // A longer block would serve too few windows to be worth making.
  static constexpr Timestamp kMinBlocksPerWindow = 4;

  bool is_slice(const Window& place) const {
    if (place.kind != Window::Kind::kByTimestamp) return false;
    if (!windowing_.assigner || place.start < -kForever || place.start > kMaxTimestamp) {
      throw std::invalid_argument("a slice is not of these windows");
    }
    return true;
  }

  Timestamp end_of_first_window(Timestamp slice_start) const {
    const WindowAssigner& assigner = windowing_.assigner.value();
    return assigner.window_at(assigner.first_start(slice_start)).max_timestamp;
  }

  template <typename Map>
  static std::shared_ptr<Contents> find_or_add(Map& map, const typename Map::key_type& key) {
    std::shared_ptr<Contents>& contents = map[key];
    if (!contents) contents = std::make_shared<Contents>();
    return contents;
  }

  std::optional<Window> earliest_unassigned() const {
    if (slices_.empty()) return std::nullopt;
    const WindowAssigner& assigner = windowing_.assigner.value();
    return assigner.window_at(std::max(next_start_, assigner.first_start(slices_.begin()->first)));
  }

  void take_slices(ClosedWindow& closed) {
    next_start_ = closed.window.start + windowing_.assigner.value().period();
    gather(closed.window.start, closed.window.max_timestamp + 1, block_lengths_.size(),
           closed.parts, closed);
    slices_.erase(slices_.begin(), slices_.lower_bound(next_start_));
    blocks_.erase(blocks_.begin(), blocks_.lower_bound({next_start_, 0}));
  }

  // Covers the slices from one time up to another with the largest blocks that fit.
  void gather(Timestamp from, Timestamp to, size_t top_level, std::vector<Part>& parts,
              ClosedWindow& closed) {
    for (auto it = slices_.lower_bound(from); it != slices_.end() && it->first < to;) {
      size_t level = top_level;
      while (level > 0 && (block_start(it->first, level) < from ||
                           block_start(it->first, level) + block_lengths_[level - 1] > to)) {
        --level;
      }
      if (level == 0) {
        parts.push_back({it->second, it->first >= next_start_});
        ++it;
      } else {
        const Timestamp start = block_start(it->first, level);
        parts.push_back(block(start, level, closed));
        it = slices_.lower_bound(start + block_lengths_[level - 1]);
      }
    }
  }

  Timestamp block_start(Timestamp time, size_t level) const {
    const Timestamp length = block_lengths_[level - 1];
    return time - ((time - windowing_.assigner.value().offset()) % length + length) % length;
  }

  // Every slice of a closing window is final, so a block never changes once it has been made.
  Part block(Timestamp start, size_t level, ClosedWindow& closed) {
    if (const auto known = blocks_.find({start, level}); known != blocks_.end()) {
      return {known->second, true};
    }
    std::vector<Part> sources;
    gather(start, start + block_lengths_[level - 1], level - 1, sources, closed);
    if (sources.size() == 1) return sources[0];
    const std::shared_ptr<Contents> contents = find_or_add(blocks_, {start, level});
    closed.new_blocks.push_back({contents, level, std::move(sources)});
    return {contents, true};
  }

  const Windowing windowing_;
  std::map<Timestamp, std::shared_ptr<Contents>> slices_;
  std::map<Window, std::shared_ptr<Contents>> windows_;
  // By level, from 1.
  std::vector<Timestamp> block_lengths_;
  // By start and level.
  std::map<std::pair<Timestamp, size_t>, std::shared_ptr<Contents>> blocks_;
  // Grid windows that start before this have closed.
  Timestamp next_start_ = INT64_MIN;
};

}  // namespace streambox
