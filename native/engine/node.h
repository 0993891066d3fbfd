#pragma once

#include <optional>

#include "engine/task.h"

namespace streambox {

// A node of a running plan, as the engine drives it. Every call is made under the engine's lock,
// so none may take long; the real work goes into tasks.
class Node {
 public:
  virtual ~Node() = default;

  // Takes note of how far the node's inputs have come, and returns the earliest epoch that it may
  // still emit in on account of what it holds, or kMaxTimestamp.
  virtual Timestamp advance(Timestamp upstream_watermark) = 0;

  // Ends a task that this node gave out. Its outputs have all been deposited.
  virtual void retire(const Task& task, const Outcome& outcome, Instant now) = 0;

  virtual uint64_t late_rows() const { return 0; }
};

// A node with inputs.
class OperatorNode : public Node {
 public:
  virtual void deposit(Timestamp epoch, Parcel parcel) = 0;

  // How many deposits could be worked on now.
  virtual size_t backlog() const = 0;

  // The epoch of the task that claim() would give, if there is one.
  virtual std::optional<Timestamp> next_epoch() const = 0;
  virtual void claim(Task& task) = 0;
};

}  // namespace streambox
