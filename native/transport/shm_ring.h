#pragma once

#include <atomic>
#include <cstdint>

#include "transport/channel.h"

namespace streambox {

// The ring buffer for one direction of a shared-memory channel. It starts as all zeros. It holds
// fragments (pieces of messages) of up to kSlotBytes, each after a Header. Fragments are packed, so
// small ones take little room, but a fragment starts only where the largest would fit before the
// end of the ring. Positions count bytes and never wrap.
struct ShmRing {
  static constexpr size_t kBytes = size_t{2} << 20;
  static constexpr size_t kSlotBytes = size_t{64} << 10;

  struct Header {
    uint32_t bytes;
    uint32_t ends_message;
  };

  // The writer's and the reader's positions are two cache lines apart, as the processor fetches
  // lines in pairs.
  alignas(128) std::atomic<uint64_t> written;
  std::atomic<uint32_t> is_closed;
  alignas(128) std::atomic<uint64_t> released;
  // An end that is about to sleep sets its flag and then reads the other end's position. The other
  // end advances its position and then reads the flag. All those accesses are sequentially
  // consistent, so at least one end sees the other's write, and no wake-up is lost.
  alignas(128) std::atomic<uint32_t> reader_sleeps;
  std::atomic<uint32_t> writer_sleeps;
  alignas(128) char records[kBytes];
};

static_assert(std::atomic<uint64_t>::is_always_lock_free, "a lock would be private to a process");

// The writer and the reader keep their own positions, and trust nothing in the ring. They throw
// std::runtime_error for an impossible position or length. Each is for one thread, and borrows the
// ring.

class alignas(128) RingWriter {
 public:
  explicit RingWriter(ShmRing& ring) : ring_(ring) {}

  bool has_room();
  char* free_slot() const;
  // These two return whether the reader must be woken.
  [[nodiscard]] bool commit(size_t bytes, bool ends_message);
  [[nodiscard]] bool close();
  void request_wake_up() { ring_.writer_sleeps = 1; }

 private:
  ShmRing& ring_;
  uint64_t position_ = 0;
  // The reader's position when it was last read from the ring.
  uint64_t released_seen_ = 0;
};

class alignas(128) RingReader {
 public:
  explicit RingReader(ShmRing& ring) : ring_(ring) {}

  std::optional<Channel::Fragment> peek();
  // Returns whether the writer must be woken.
  [[nodiscard]] bool release();
  bool has_ended() const { return ring_.is_closed != 0 && !has_fragment(); }

  // These two may be called from any thread.
  bool is_readable() const { return has_fragment() || ring_.is_closed != 0; }
  void request_wake_up() { ring_.reader_sleeps = 1; }

 private:
  bool has_fragment() const { return ring_.written != position_.load(std::memory_order_relaxed); }

  ShmRing& ring_;
  std::atomic<uint64_t> position_ = 0;
  // The position after the fragment that peek() last returned.
  uint64_t next_position_ = 0;
  // The writer's position when it was last read from the ring.
  uint64_t written_seen_ = 0;
};

}  // namespace streambox
