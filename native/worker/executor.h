#pragma once

#include <cstdint>
#include <functional>

namespace streambox {

// The threads that a worker's jobs share. Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Never blocks, and never runs the work on the calling thread. Work must not throw.
  virtual void enqueue(std::function<void()> work) = 0;
  virtual uint32_t thread_count() const = 0;
};

}  // namespace streambox
