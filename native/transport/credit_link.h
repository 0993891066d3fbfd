#pragma once

#include "transport/link.h"

namespace streambox {

// The header of everything that one end of a network link sends the other. It fits in the immediate
// data of an RDMA write. A fragment here is a piece of a message that fits in one slot, which is a
// fixed-size buffer.
struct PacketHeader {
  enum class Kind : uint16_t {
    kFragment = 1,
    kLastFragment,
    kCredit,
    kClose,
    // The remaining kinds are only for TCP, which unlike RDMA has no connection manager.
    kHello,
    kWelcome,
    kHangUp,
  };

  Kind kind;
  // For kCredit, how many slots are granted. For a fragment or kClose, how many fragments came
  // before it.
  uint16_t count = 0;
};

static_assert(sizeof(PacketHeader) == 4);

// The credit-based flow control that RDMA and TCP share. The receiver has a pool of slots that are
// filled in rotation, and the sender has a credit for each slot that is free. So data queues only
// in the pool, and a receiver that is behind never delays credits or heartbeats. This class takes
// no locks.
class CreditLink : public Link {
 public:
  static constexpr std::chrono::seconds kHeartbeatInterval{1};

  size_t slot_bytes() const final { return slot_bytes_; }
  bool is_ready(Readiness readiness) final;
  void commit(size_t bytes, bool ends_message) final;
  void close() final;
  std::optional<Channel::Fragment> peek() final;
  void release() final;
  bool has_ended() final;

  // Handles a packet from the peer. The payload is copied unless it is already in next_slot().
  // Calls of deliver() and keep_alive() must not overlap.
  void deliver(PacketHeader header, std::string_view payload);
  // Sends a heartbeat, or marks the link as lost if the peer has been silent for kMaxSilence.
  void keep_alive(Channel::Deadline now);

 protected:
  // `slots` is a power of two.
  CreditLink(const Address& address, size_t slot_bytes, uint16_t slots);

  // Sends a packet, from any thread. A fragment's payload is at the start of free_slot().
  virtual void transmit(PacketHeader header, std::string_view payload) = 0;
  // Lets the link deliver packets that have arrived, without waiting for the transport thread. It
  // may be called from any thread.
  virtual void poll() {}

  // The slots that this end receives into. offset_of() gives the place of a fragment in a pool, by
  // its sequence number, and next_slot() is where the next one will arrive.
  const MappedPages& pool() const { return pool_; }
  size_t offset_of(uint16_t fragment) const { return fragment % slots_ * slot_bytes_; }
  char* next_slot() const { return pool_.data() + offset_of(arrived_); }
  uint16_t sent() const { return sent_; }

 private:
  bool is_ready_without_polling(Readiness readiness) const;
  std::string fault_in(PacketHeader header, size_t payload_bytes) const;

  const size_t slot_bytes_;
  const uint16_t slots_;
  const MappedPages pool_;
  std::vector<Channel::Fragment> fragments_;

  // These count fragments, modulo 2^16: those sent, those whose credit the peer has returned, those
  // that have arrived, and those that the reader has released.
  std::atomic<uint16_t> sent_ = 0;
  std::atomic<uint16_t> credited_ = 0;
  std::atomic<uint16_t> arrived_ = 0;
  std::atomic<uint16_t> released_ = 0;

  std::atomic<bool> has_peer_closed_ = false;
  bool has_heard_since_heartbeat_ = true;
  Channel::Deadline last_heard_;
};

}  // namespace streambox
