#pragma once

#include "transport/credit_link.h"
#include "transport/verbs.h"

namespace streambox {

// A reliable connection of two queue pairs. A fragment is one RDMA write into the peer's pool, with
// its Notice as immediate data. Credits are written back the same way, with no payload.
class RdmaLink final : public CreditLink {
 public:
  // The private data of a request to connect, and of its answer.
  struct Introduction {
    char greeting[kGreeting.size()];
    uint32_t pool_key;
    uint64_t pool_address;
  };

  // Takes an identifier that has a device, and the events that it reports to or soon will. Throws
  // std::runtime_error.
  RdmaLink(const Address& address, ConnectionEvents events, VerbsOwner<rdma_cm_id> id);
  // Waits for its writes to arrive.
  ~RdmaLink() override;

  const ConnectionEvents& events() const { return events_; }
  rdma_cm_id* id() const { return id_.get(); }
  Introduction introduce() const;
  // Before any other use. Throws std::runtime_error if that is not an Introduction.
  void meet(std::string_view private_data);

  void request_wake_up(Need need) override;
  std::vector<int> descriptors() const override;
  void on_wake_up() override;
  char* free_slot() override { return outgoing_.data() + offset_of(sent()); }

 private:
  VerbsOwner<ibv_mr> register_pages(const MappedPages& pages, int access) const;
  void make_queue_pair();
  void post_receive();
  void transmit(Notice notice, std::string_view payload) override;
  void poll() override;
  void on_completion(const ibv_wc& completion);

  const ConnectionEvents events_;
  const VerbsOwner<rdma_cm_id> id_;
  const VerbsOwner<ibv_pd> domain_;
  // A mirror of the peer's pool.
  const MappedPages outgoing_;
  const VerbsOwner<ibv_mr> outgoing_region_;
  const VerbsOwner<ibv_mr> pool_region_;
  const VerbsOwner<ibv_comp_channel> completion_events_;
  const VerbsOwner<ibv_cq> completions_;
  const Ticker ticker_{kHeartbeatEvery};
  uint32_t max_inline_bytes_ = 0;
  Introduction peer_{};

  std::atomic<uint32_t> unfinished_writes_ = 0;
  // Keeps completions in order, whichever thread takes them.
  std::mutex polling_;
};

}  // namespace streambox
