#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace streambox {

// A host's checkpoints, in memory. It keeps only the newest. Not thread-safe.
class SnapshotStore {
 public:
  bool empty() const { return state_handles_.empty(); }

  // Throws std::out_of_range if the snapshot reuses a state handle that the previous checkpoint did
  // not have.
  void store(const PagedValues& snapshot);
  // Passes the newest checkpoint to a kRestore task, which it does not complete.
  void restore(Engine& engine, const Task& task) const;

  // The bytes that the newest checkpoint wrote, and its size with the state handles that it reuses.
  size_t written_bytes() const { return written_bytes_; }
  size_t total_bytes() const;

 private:
  struct StateHandle {
    NodeId node;
    StateHandleId id;
    std::vector<std::string> frames;
  };

  std::vector<StateHandle> state_handles_;
  size_t written_bytes_ = 0;
};

}  // namespace streambox
