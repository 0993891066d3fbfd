#include "jni/session.h"

#include <shared_mutex>
#include <stdexcept>

#include "engine/host_calls.h"
#include "record/bundle_layout.h"

namespace streambox {
namespace {

struct Registry {
  std::shared_mutex mutex;
  std::unordered_map<int64_t, std::shared_ptr<Session>> sessions;
  int64_t last_id = 0;
};

Registry& registry() {
  // Never destroyed: Java threads may still be running while the process exits.
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

int64_t Session::open(Plan plan) {
  auto session = std::make_shared<Session>(std::move(plan));
  const std::unique_lock lock(registry().mutex);
  registry().sessions.emplace(++registry().last_id, std::move(session));
  return registry().last_id;
}

std::shared_ptr<Session> Session::find(int64_t id) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().sessions.find(id);
  if (found == registry().sessions.end()) throw std::invalid_argument("the job has ended");
  return found->second;
}

void Session::close(int64_t id) {
  // Declared first so that the engine's memory is freed after the lock is released.
  decltype(Registry::sessions)::node_type closed;
  const std::unique_lock lock(registry().mutex);
  closed = registry().sessions.extract(id);
}

const Task* Session::await_task() {
  for (;;) {
    const Engine::Next next = engine_.next();
    if (next.task != nullptr || next.over) return next.task;
    host_.park_until(next.deadline);
  }
}

std::span<std::byte> Session::lend_slab(size_t bytes) {
  if (bytes > kMaxBundleBytes) throw std::length_error("a record is over the limit of 1 GiB");
  Slab slab = engine_.allocator().allocate(bytes);
  const std::span<std::byte> memory(slab.data(), slab.size());
  const std::lock_guard lock(mutex_);
  lent_slabs_.emplace(memory.data(), std::move(slab));
  return memory;
}

std::vector<BundleRef> Session::lend_decoded(size_t wire_format, std::string_view elements) {
  std::vector<BundleRef> bundles = from_wire(engine_, wire_format, elements);
  const std::lock_guard lock(mutex_);
  for (const BundleRef& bundle : bundles) lent_bundles_.emplace(bundle->bytes().data(), bundle);
  return bundles;
}

BundleRef Session::seal(const void* address) {
  std::unique_lock lock(mutex_);
  if (auto decoded = lent_bundles_.extract(address)) return std::move(decoded.mapped());
  auto lent = lent_slabs_.extract(address);
  lock.unlock();
  if (!lent) throw std::invalid_argument("that buffer is not a slab on loan from this engine");
  return std::make_shared<const Bundle>(std::move(lent.mapped()));
}

}  // namespace streambox
