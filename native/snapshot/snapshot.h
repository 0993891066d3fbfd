#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "record/bundle_slice.h"
#include "record/resident_key.h"

// A job's state as it stood at a barrier. docs/snapshots.md has the bytes.

namespace streambox {

// Gives a state handle's frames one by one, and then an empty string. It owns all that it reads,
// and none of that changes, so it may run on any thread while the job goes on.
using Frames = std::function<std::string()>;

// Names a state handle for as long as its contents stay the same. 0 is none.
using StateHandleId = uint64_t;

// StateHandles of the nodes' state, in the order in which they must be restored. They are added
// while the job is frozen, and then read once, in order; each frees what it held as it is read.
class Snapshot final : public PagedValues {
 public:
  // It borrows `last_id`. If it `reuses`, the host still has all the state handles of the one
  // before.
  Snapshot(std::atomic<StateHandleId>& last_id, bool reuses, uint32_t key_groups)
      : last_id_(last_id), reuses_(reuses), key_groups_(key_groups) {}

  // Whose the state handles that follow are.
  void begin_node(uint32_t node) { node_ = node; }

  StateHandleId add(Frames frames, KeyRange keys = {});
  // Adds the state handle by its name alone, if the host has it. Set `id` to 0 when its contents
  // change.
  bool reuse(StateHandleId id, KeyRange keys = {});
  void add_or_reuse(StateHandleId& id, const std::function<Frames()>& snapshot_state,
                    KeyRange keys = {}) {
    if (!reuse(id, keys)) id = add(snapshot_state(), keys);
  }
  // One frame that says only how far the node has come, and that nobody would miss.
  void add_progress(std::string frame);

  // Keeps this place for the state handles that `snapshot_state` adds. That becomes a chore, which
  // may run beside the others, and must have been done before the snapshot is read.
  void add_later(std::function<void(Snapshot&)> snapshot_state);
  std::vector<std::function<void()>> take_chores() { return std::exchange(chores_, {}); }

  // Any cursor gives the next page.
  Page read(uint64_t cursor) const override;

 private:
  friend class SnapshotFrames;

  enum class Kind : uint8_t {
    kFrame = 0,
    kStateHandle = 1,
    kReusedStateHandle = 2,
    kProgressStateHandle = 3
  };

  struct StateHandle {
    std::string header;
    Frames frames;
    // Instead of those, from add_later().
    std::unique_ptr<Snapshot> later;
  };

  void push(Kind kind, StateHandleId id, KeyRange keys, Frames frames);

  std::atomic<StateHandleId>& last_id_;
  const bool reuses_;
  const uint32_t key_groups_;
  uint32_t node_ = 0;
  mutable std::deque<StateHandle> unread_;
  std::vector<std::function<void()>> chores_;
};

// The frames in the pages of a snapshot that reuses no state handle. Not thread-safe.
class SnapshotFrames {
 public:
  explicit SnapshotFrames(std::shared_ptr<const PagedValues> pages) : pages_(std::move(pages)) {}

  // Valid until the next call. Empty at the end.
  std::optional<std::string_view> next();
  // Whose that was.
  uint32_t node() const { return node_; }

 private:
  // Null once the last has been read.
  std::shared_ptr<const PagedValues> pages_;
  std::string page_;
  ByteReader rest_{{}};
  uint32_t node_ = 0;
};

}  // namespace streambox
