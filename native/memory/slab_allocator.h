#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <stdexcept>
#include <utility>

#include "memory/hbm_pool.h"
#include "memory/memory_nodes.h"
#include "memory/memory_policy.h"
#include "memory/placement.h"

namespace streambox {

class SlabAllocator;

// The job needs more memory than its budget, or than the system will give.
class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Sole owner of an uninitialised, cache-line-aligned block. Must not outlive its allocator.
class Slab {
 public:
  Slab() = default;
  Slab(Slab&& other) noexcept { swap(other); }
  Slab& operator=(Slab&& other) noexcept {
    Slab(std::move(other)).swap(*this);
    return *this;
  }
  ~Slab();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  // The index in MemoryNodes of the NUMA node that the slab is on or near. The slab must not be
  // empty.
  size_t node() const { return pool_->node(); }

 private:
  friend class SlabAllocator;
  Slab(SlabAllocator* owner, SizeClassPool* pool, std::byte* data, size_t size)
      : owner_(owner), pool_(pool), data_(data), size_(size) {}

  void swap(Slab& other) noexcept {
    std::swap(owner_, other.owner_);
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  SlabAllocator* owner_ = nullptr;
  SizeClassPool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Allocates a job's slabs, from the DRAM or high-bandwidth memory (HBM) nearest to the calling
// thread, and enforces the job's memory budget. The slabs in use never exceed the budget, and
// cached slabs are released before the two together would. The HBM budget is a part of the job's
// budget, and a slab that does not fit it goes to DRAM. Thread-safe; borrows the DRAM tier and the
// description of the NUMA nodes.
class SlabAllocator {
 public:
  // Smaller slabs stay in DRAM, since the processor's caches serve them better than HBM would.
  static constexpr size_t kMinHbmSlabBytes = kSmallPageBytes;

  SlabAllocator(MemoryTier& dram, size_t budget_bytes,
                const MemoryNodes& nodes = MemoryNodes::uniform(), const HbmSettings& hbm = {});

  // Returns a slab of at least `bytes`, or throws OutOfMemory.
  Slab allocate(size_t bytes, Structure structure = Structure::kRecords);

  size_t budget_bytes() const { return budget_bytes_; }
  MemoryPolicy policy() const { return MemoryPolicy(budget_bytes_); }
  size_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  size_t peak_bytes() const { return peak_bytes_.load(std::memory_order_relaxed); }

  // This is 0 if the allocator uses no HBM, and the next three functions then have no meaning.
  size_t hbm_budget_bytes() const { return hbm_budget_bytes_; }
  // The part of used_bytes() that is in HBM.
  size_t hbm_bytes() const;
  // The fraction of HBM in use, from 0 to 1, on the NUMA node where that is highest.
  double hbm_use() const;
  // The total size of all the slabs ever allocated from DRAM.
  uint64_t dram_bytes_allocated() const { return dram_bytes_allocated_; }

  Knob knob() const { return knob_; }
  void set_knob(Knob knob) { knob_ = knob; }
  // After the system has refused HBM, the allocator stops asking for that much. Each call lets it
  // ask for a little more.
  void retry_refused_hbm();

 private:
  friend class Slab;

  struct Node {
    Node(size_t index, MemoryTier& tier, const HugePageArena::Limits& limits)
        : dram(index, tier, limits) {}

    SizeClassPool dram;
    // This is empty if the node has no HBM. Otherwise it has the pool for all tasks, and then the
    // reserve for urgent tasks.
    std::deque<HbmPool> hbm;
  };

  // Adds to the bytes in use, or throws OutOfMemory if that would exceed the budget.
  void charge(size_t bytes);
  bool belongs_in_hbm(Structure structure);
  Slab take_hbm(Node& node, size_t bytes);
  std::byte* take_dram(Node& node, size_t bytes);
  // Releases cached slabs until they and the slabs in use together fit the budget.
  void trim_to_budget();
  void recycle(const Slab& slab) noexcept;

  const MemoryNodes& machine_;
  const size_t budget_bytes_;
  HbmSettings hbm_settings_;
  size_t hbm_budget_bytes_ = 0;

  std::deque<Node> nodes_;
  std::atomic<size_t> used_bytes_ = 0;
  std::atomic<size_t> peak_bytes_ = 0;
  std::atomic<uint64_t> dram_bytes_allocated_ = 0;
  std::atomic<Knob> knob_ = Knob{};
  // The state of the pseudo-random sequence that belongs_in_hbm() compares with the knob.
  std::atomic<uint32_t> draws_ = 0;
};

}  // namespace streambox
