#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <unordered_map>

namespace streambox {

// The objects of one type that Java holds. Java names each by a number that is never reused, so
// using a closed one is an error rather than a crash. Thread-safe.
template <typename Object>
class Handles {
 public:
  // Never destroyed: Java threads may still be running while the process exits.
  static Handles& all() {
    static auto* const instance = new Handles;
    return *instance;
  }

  int64_t add(std::shared_ptr<Object> object) {
    const std::unique_lock lock(mutex_);
    objects_.emplace(++last_id_, std::move(object));
    return last_id_;
  }

  // Throws std::invalid_argument if no object has this id, or the object has been removed.
  std::shared_ptr<Object> find(int64_t id) {
    const std::shared_lock lock(mutex_);
    const auto found = objects_.find(id);
    if (found == objects_.end()) throw std::invalid_argument("the job or connection has ended");
    return found->second;
  }

  // The object is destroyed once the calls that are using it have returned.
  void remove(int64_t id) {
    // Declared first so that the object is destroyed after the lock is released.
    typename decltype(objects_)::node_type removed;
    const std::unique_lock lock(mutex_);
    removed = objects_.extract(id);
  }

 private:
  std::shared_mutex mutex_;
  std::unordered_map<int64_t, std::shared_ptr<Object>> objects_;
  int64_t last_id_ = 0;
};

}  // namespace streambox
