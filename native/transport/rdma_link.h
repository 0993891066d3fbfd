#pragma once

#include "transport/credit_link.h"
#include "transport/verbs.h"

namespace streambox {

// A reliable connection between two queue pairs. A fragment (a piece of a message) is one RDMA
// write into the peer's pool of fixed-size receive buffers (slots), with its PacketHeader as
// immediate data. Flow-control credits are written back the same way, with no payload.
class RdmaLink final : public CreditLink {
 public:
  // The private data of a request to connect, and of its answer: the text that names the protocol's
  // version, and the remote key and the address of this end's pool.
  struct Handshake {
    char banner[kProtocolBanner.size()];
    uint32_t pool_key;
    uint64_t pool_address;
  };

  // Takes a connection identifier that is bound to a device, and the event channel that it reports
  // to or will be moved to. Throws std::runtime_error.
  RdmaLink(const Address& address, ConnectionEvents events, VerbsOwner<rdma_cm_id> id);
  // Waits for the link's writes to reach the peer.
  ~RdmaLink() override;

  const ConnectionEvents& events() const { return events_; }
  rdma_cm_id* id() const { return id_.get(); }
  Handshake local_handshake() const;
  // It must be called before the link sends anything. Throws std::runtime_error if `private_data`
  // is not a Handshake.
  void set_peer_handshake(std::string_view private_data);

  void request_wake_up(Readiness readiness) override;
  std::vector<int> descriptors() const override;
  void on_wake_up() override;
  char* free_slot() override { return outgoing_.data() + offset_of(sent()); }

 private:
  VerbsOwner<ibv_mr> register_pages(const MappedPages& pages, int access) const;
  void make_queue_pair();
  void post_receive();
  void transmit(PacketHeader header, std::string_view payload) override;
  void poll() override;
  void on_completion(const ibv_wc& completion);

  const ConnectionEvents events_;
  const VerbsOwner<rdma_cm_id> id_;
  const VerbsOwner<ibv_pd> domain_;
  // The send buffers, which are laid out like the peer's pool.
  const MappedPages outgoing_;
  const VerbsOwner<ibv_mr> outgoing_region_;
  const VerbsOwner<ibv_mr> pool_region_;
  const VerbsOwner<ibv_comp_channel> completion_events_;
  const VerbsOwner<ibv_cq> completions_;
  const PeriodicTimer heartbeat_timer_{kHeartbeatInterval};
  uint32_t max_inline_bytes_ = 0;
  Handshake peer_{};

  std::atomic<uint32_t> unfinished_writes_ = 0;
  // This lock keeps completions in order, whichever thread polls for them.
  std::mutex poll_mutex_;
};

}  // namespace streambox
