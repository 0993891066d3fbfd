#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "engine/fragment.h"
#include "engine/parking_host.h"
#include "machine/this_machine.h"

namespace streambox {

// An engine embedded in a JVM, with the slabs that Java is writing. Java names a session by a
// number that is never reused, so using a closed one is an error rather than a crash. Thread-safe.
class Session {
 public:
  static int64_t open(Plan plan);
  // Throws std::invalid_argument for a session that is not open.
  static std::shared_ptr<Session> find(int64_t id);
  // The session is destroyed once the calls that are using it have returned.
  static void close(int64_t id);

  explicit Session(Plan plan) : engine_(std::move(plan), host_, dram_tier(), this_machine()) {}

  Engine& engine() { return engine_; }
  // Only one thread at a time may use the fragment.
  Fragment& fragment() { return fragment_; }

  // Waits for a task for Java. Returns null once the job is over.
  const Task* await_task();

  // lend_slab() lends Java a slab to write a bundle in. seal() takes the slab back by its address,
  // and returns it as an immutable bundle.
  std::span<std::byte> lend_slab(size_t bytes);
  BundleRef seal(const void* address);

  // Decodes elements in Beam's wire format, and lends Java the bundles. seal() takes each back too.
  std::vector<BundleRef> lend_decoded(size_t wire_format, std::string_view elements);

 private:
  // Parks the threads that wait in await_task().
  ParkingHost host_;
  Engine engine_;
  Fragment fragment_{engine_};
  std::mutex mutex_;
  std::unordered_map<const void*, Slab> lent_slabs_;
  std::unordered_map<const void*, BundleRef> lent_bundles_;
};

}  // namespace streambox
