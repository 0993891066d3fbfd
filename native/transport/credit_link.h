#pragma once

#include "transport/link.h"

namespace streambox {

// What one end of a network link tells the other. It fits the immediate data of an RDMA write.
struct Notice {
  enum class Kind : uint16_t {
    kFragment = 1,
    kLastFragment,
    kCredit,
    kClose,
    // For TCP, which has no connection manager.
    kHello,
    kWelcome,
    kHangUp,
  };

  Kind kind;
  // For credit, how many slots. For a fragment or the close, how many fragments came before it.
  uint16_t count = 0;
};

static_assert(sizeof(Notice) == 4);

// The protocol of RDMA and TCP. The receiver has a pool of slots that are filled in turn, and the
// sender has a credit for each one that is free. So nothing queues anywhere but in the pool, and a
// receiver that is behind never holds up credits or heartbeats. It takes no locks.
class CreditLink : public Link {
 public:
  static constexpr std::chrono::seconds kHeartbeatEvery{1};

  size_t slot_bytes() const final { return slot_bytes_; }
  bool has(Need need) final;
  void commit(size_t bytes, bool ends_message) final;
  void close() final;
  std::optional<Channel::Fragment> peek() final;
  void release() final;
  bool has_ended() final;

  // These two are for one thread at a time. The payload is copied unless it is in next_slot().
  void deliver(Notice notice, std::string_view payload);
  // Sends a heartbeat, or gives up on a peer that has sent none.
  void keep_alive(Channel::Deadline now);

 protected:
  // `slots` is a power of two.
  CreditLink(const Address& address, size_t slot_bytes, uint16_t slots);

  // From any thread. A fragment's payload is the start of free_slot().
  virtual void transmit(Notice notice, std::string_view payload) = 0;
  // From any thread: a chance to deliver what has come, without the transport's thread.
  virtual void poll() {}

  const MappedPages& pool() const { return pool_; }
  size_t offset_of(uint16_t fragment) const { return fragment % slots_ * slot_bytes_; }
  char* next_slot() const { return pool_.data() + offset_of(arrived_); }
  uint16_t sent() const { return sent_; }

 private:
  bool has_already(Need need) const;
  std::string fault_in(Notice notice, size_t payload_bytes) const;

  const size_t slot_bytes_;
  const uint16_t slots_;
  const MappedPages pool_;
  std::vector<Channel::Fragment> fragments_;

  // Counts of fragments, which wrap.
  std::atomic<uint16_t> sent_ = 0;
  std::atomic<uint16_t> credited_ = 0;
  std::atomic<uint16_t> arrived_ = 0;
  std::atomic<uint16_t> released_ = 0;

  std::atomic<bool> has_peer_closed_ = false;
  bool has_heard_ = true;
  Channel::Deadline last_heard_;
};

}  // namespace streambox
