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
  // Which of the MemoryNodes it is on, or near. It must not be empty.
  size_t node() const { return shelf_->node(); }

 private:
  friend class SlabAllocator;
  Slab(SlabAllocator* owner, Shelf* shelf, std::byte* data, size_t size)
      : owner_(owner), shelf_(shelf), data_(data), size_(size) {}

  void swap(Slab& other) noexcept {
    std::swap(owner_, other.owner_);
    std::swap(shelf_, other.shelf_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  SlabAllocator* owner_ = nullptr;
  Shelf* shelf_ = nullptr;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
};

// Hands out a job's slabs, from the DRAM or HBM nearest to the thread that asks. Slabs in use never
// exceed the budget, and kept ones are given back to their tier before the two together would. What
// does not fit the HBM budget, which is part of the other, goes to DRAM. Thread-safe; borrows the
// tier and the nodes.
class SlabAllocator {
 public:
  // Smaller ones are better served by the caches.
  static constexpr size_t kSmallestHbmSlabBytes = kSmallPageBytes;

  SlabAllocator(MemoryTier& dram, size_t budget_bytes,
                const MemoryNodes& nodes = MemoryNodes::uniform(), const HbmSettings& hbm = {});

  // Returns at least `bytes`, or throws OutOfMemory.
  Slab allocate(size_t bytes, Structure structure = Structure::kRecords);

  size_t budget_bytes() const { return budget_bytes_; }
  MemoryPolicy policy() const { return MemoryPolicy(budget_bytes_); }
  size_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }
  size_t peak_bytes() const { return peak_bytes_.load(std::memory_order_relaxed); }

  // 0 if it uses none, and then the rest have no meaning.
  size_t hbm_budget_bytes() const { return hbm_budget_bytes_; }
  // The part of used_bytes() that is there.
  size_t hbm_bytes() const;
  // From 0 to 1, on the node where it is highest.
  double hbm_use() const;
  // The size of all the slabs that it has handed out from DRAM.
  uint64_t dram_bytes_allocated() const { return dram_bytes_allocated_; }

  Knob knob() const { return knob_; }
  void set_knob(Knob knob) { knob_ = knob; }
  // HBM that was refused is not asked for again until this has been called, a little each time.
  void retry_refused_hbm();

 private:
  friend class Slab;

  struct Node {
    Node(size_t index, MemoryTier& tier, const Carver::Limits& limits)
        : dram(index, tier, limits) {}

    Shelf dram;
    // None, or the one for all tasks and then the reserve.
    std::deque<HbmPool> hbm;
  };

  void charge(size_t bytes);
  bool belongs_in_hbm(Structure structure);
  Slab take_hbm(Node& node, size_t bytes);
  std::byte* take_dram(Node& node, size_t bytes);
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
  std::atomic<uint32_t> draws_ = 0;
};

}  // namespace streambox
