#pragma once

#include <array>
#include <vector>

#include "snapshot/frames.h"
#include "state/cold_keys.h"
#include "state/state_table.h"

// Keyed state as the state handles of a snapshot. A key is its bytes and its window states, and
// replaces any earlier version of itself. So each run on disk is a state handle, oldest first, and
// then come the keys in memory, a state handle for each range of them.

namespace streambox {

// Frames of keys. A key whose logs share chunks with the job has a frame to itself, after those, so
// that frames can be split by key without being understood.
class KeyFrames {
 public:
  // For the next key's logs.
  PinnedChunks& chunks() { return chunks_; }

  void add(std::string_view key, std::string_view window_states) {
    std::string own = begin_frame(FrameKind::kKeys);
    std::string& frame = chunks_.was_ever_used() ? own : frame_;
    put_short_sized(frame, key);
    put_short_sized(frame, window_states);
    if (&frame == &frame_) return;
    lone_bytes_ += own.size();
    lone_.emplace_back(chunks_.take_all(), std::move(own));
  }

  bool empty() const { return frame_.size() == sizeof(FrameKind) && lone_.empty(); }
  bool is_full() const { return frame_.size() + lone_bytes_ >= kFrameBytes; }

  // `keep` turns the frame's bytes into Frames.
  template <typename Keep>
  Frames take(Keep keep) {
    std::vector<Frames> frames;
    for (auto& [chunks, frame] : std::exchange(lone_, {})) {
      frames.push_back(chunk_frames(std::move(chunks)));
      frames.push_back(keep(std::move(frame)));
    }
    lone_bytes_ = 0;
    frames.push_back(keep(std::exchange(frame_, begin_frame(FrameKind::kKeys))));
    return concatenate(std::move(frames));
  }

 private:
  PinnedChunks chunks_{PinnedChunks::Pins::kAll};
  std::string frame_ = begin_frame(FrameKind::kKeys);
  std::vector<std::pair<std::vector<ChunkRef>, std::string>> lone_;
  size_t lone_bytes_ = 0;
};

// `pinned` has the chunks that the run's handles stand for. It is null if there never were any, and
// then window states are copied as they are.
template <typename Contents>
Frames cold_frames(SlabAllocator& allocator, ColdRun::Frozen run,
                   const std::shared_ptr<const PinnedChunks>& pinned) {
  const auto rewrite = [&allocator, pinned](std::string_view window_states, PinnedChunks& shared) {
    std::string out;
    Pool pool(allocator);
    PinnedChunks handles = PinnedChunks::view_of(*pinned);
    for (ByteReader in(window_states); !in.at_end();) {
      Window::restore(in).save(out);
      NextTimers::restore(in).save(out);
      Contents contents(pool);
      contents.restore(in, handles);
      contents.save(out, shared);
    }
    return out;
  };
  return [run = std::move(run), pinned, rewrite, ready = concatenate({})]() mutable {
    if (std::string frame = ready(); !frame.empty()) return frame;
    KeyFrames keys;
    const auto add = [&](const ColdKey& key) {
      keys.add(key.bytes, pinned ? rewrite(key.window_states, keys.chunks()) : key.window_states);
    };
    while (!keys.is_full() && run.read_page(add)) continue;
    if (keys.empty()) return std::string();
    ready = keys.take([](std::string frame) { return one_frame([frame] { return frame; }); });
    return ready();
  };
}

// The state handles of a table's keys, and what they were called last time. Not thread-safe.
class HotStateHandles {
 public:
  // Copies the keys of the ranges that have changed. `save` takes a key and its PinnedChunks, and
  // returns its window states.
  template <typename Table, typename Save>
  void snapshot_state(Table& table, Save save, SlabAllocator& allocator, SpillArea* spill,
                      Snapshot& snapshot) {
    const uint64_t touched = std::exchange(table.touched_ranges, 0);
    std::array<bool, kTouchRanges> is_reused{};
    for (size_t range = 0; range < kTouchRanges; ++range) {
      is_reused[range] = (touched >> range & 1) == 0 && snapshot.reuse(ids_[range], keys_of(range));
    }
    const auto keep = [&](const std::string& frame) {
      return one_frame([chunk = make_chunk(allocator, spill, frame, 1)] {
        std::string bytes(chunk->size(), '\0');
        chunk->copy_to(bytes.data());
        return bytes;
      });
    };
    std::vector<KeyFrames> open(kTouchRanges);
    std::vector<std::vector<Frames>> frames(kTouchRanges);
    table.for_each_key([&](auto& key) {
      const size_t range = touch_range(key.resident());
      if (is_reused[range]) return;
      open[range].add(key.bytes, save(key, open[range].chunks()));
      if (open[range].is_full()) frames[range].push_back(open[range].take(keep));
    });
    for (size_t range = 0; range < kTouchRanges; ++range) {
      if (is_reused[range]) continue;
      if (!open[range].empty()) frames[range].push_back(open[range].take(keep));
      ids_[range] = frames[range].empty()
                        ? 0
                        : snapshot.add(concatenate(std::move(frames[range])), keys_of(range));
    }
  }

 private:
  static KeyRange keys_of(size_t range) {
    constexpr uint64_t kWidth = UINT64_MAX / kTouchRanges + 1;
    return {range * kWidth, range * kWidth + (kWidth - 1)};
  }

  std::array<StateHandleId, kTouchRanges> ids_{};
};

}  // namespace streambox
