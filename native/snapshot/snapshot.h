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

// A job's state as it stood at a barrier. docs/dev/snapshots.md describes its encoding.

namespace streambox {

// Gives a state handle's frames one by one, and then an empty string. It owns all that it reads,
// and none of that changes, so it may run on any thread while the job goes on.
using Frames = std::function<std::string()>;

// Names a state handle for as long as its contents stay the same. 0 means no state handle.
using StateHandleId = uint64_t;

// The nodes' state, as a list of state handles in the order in which they must be restored. A state
// handle is a sequence of frames that is stored and reused as a unit. State handles are added while
// the job is paused, and then read once, in order; each frees what it held as it is read.
class Snapshot final : public PagedValues {
 public:
  // It borrows `last_id`, the counter from which new state handles get their ids. An incremental
  // snapshot may refer to the state handles of the previous snapshot, which the host must still
  // have.
  Snapshot(std::atomic<StateHandleId>& last_id, bool is_incremental, uint32_t key_groups)
      : last_id_(last_id), is_incremental_(is_incremental), key_groups_(key_groups) {}

  // The state handles that are added from now on belong to this node.
  void begin_node(uint32_t node) { node_ = node; }

  // Adds a new state handle, and returns its id. `keys` is the range of resident keys that it
  // covers.
  StateHandleId add(Frames frames, KeyRange keys = {});
  // Adds the state handle by its id alone, if the host has it, and returns whether it did. The
  // caller must set its `id` to 0 when the contents change.
  bool reuse(StateHandleId id, KeyRange keys = {});
  void add_or_reuse(StateHandleId& id, const std::function<Frames()>& snapshot_state,
                    KeyRange keys = {}) {
    if (!reuse(id, keys)) id = add(snapshot_state(), keys);
  }
  // Adds one frame that only says how far the node has come. The host does not count such a frame
  // as state of the node.
  void add_progress(std::string frame);

  // Keeps this place for the state handles that `snapshot_state` adds. The call is deferred, and
  // take_deferred_work() hands it out. Such calls may run in parallel, and must all be done before
  // the snapshot is read.
  void add_later(std::function<void(Snapshot&)> snapshot_state);
  std::vector<std::function<void()>> take_deferred_work() {
    return std::exchange(deferred_work_, {});
  }

  // Returns the next unread page, whatever the cursor is.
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
    // A placeholder from add_later() has this instead of a header and frames.
    std::unique_ptr<Snapshot> later;
  };

  // Encodes the header of a state handle of the current node, and queues the handle for read().
  void push(Kind kind, StateHandleId id, KeyRange keys, Frames frames);

  std::atomic<StateHandleId>& last_id_;
  const bool is_incremental_;
  const uint32_t key_groups_;
  uint32_t node_ = 0;
  mutable std::deque<StateHandle> unread_;
  std::vector<std::function<void()>> deferred_work_;
};

// Reads the frames back out of a snapshot's pages. Requires that the snapshot reuses no state
// handle. Not thread-safe.
class SnapshotFrames {
 public:
  explicit SnapshotFrames(std::shared_ptr<const PagedValues> pages) : pages_(std::move(pages)) {}

  // The frame is valid until the next call. Returns nothing at the end.
  std::optional<std::string_view> next();
  // The node that the last frame belongs to.
  uint32_t node() const { return node_; }

 private:
  // Null once the last page has been read.
  std::shared_ptr<const PagedValues> pages_;
  std::string page_;
  ByteReader rest_{{}};
  uint32_t node_ = 0;
};

}  // namespace streambox
