#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/node.h"
#include "engine/plan.h"
#include "engine/splits.h"
#include "ingress/ingress.h"
#include "rows/row_program.h"

namespace streambox {

// A source that the engine reads itself, with a split for each sender's sender slot. A task puts
// what has arrived through the row plan where it lies. A sender slot with nothing to read sleeps
// until its transport has news, and is never polled.
class IngressNode final : public Node {
 public:
  IngressNode(SlabAllocator& allocator, const NativeSourceSpec& spec, const Plan& plan, Host& host,
              LogSink log);
  ~IngressNode() override;

  Timestamp advance(Clocks upstream) override;
  Splits* splits() override { return &splits_; }
  void collect_news(Instant now) override;
  void prepare_read(Task& task) override;
  void retire(const Task& task, const Outcome& outcome, Instant now) override;
  void stop() override;
  void snapshot_state(Snapshot& snapshot) override;
  void restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) override;
  void note_checkpoint() override { ingress_->note_checkpoint(); }
  void note_drain(Timestamp /*frontier*/) override { ingress_->note_drain(); }

 private:
  class SenderSlot;

  Outcome read(const Task& task, const PortSink& sink);
  void note_news(uint32_t sender_slot);

  SlabAllocator& allocator_;
  const size_t slab_bytes_;
  const uint32_t timestamp_field_;
  const RowProgram rows_;
  const RowProgram dead_letters_;
  Splits splits_{Splits::Origin::kSenderSlots};
  // Each is made by its first task.
  std::vector<std::unique_ptr<SenderSlot>> sender_slots_;

  // Senders wait until the sender slots have been restored.
  bool is_held_ = true;

  // For the transports' threads, which never take the engine's lock.
  std::mutex news_mutex_;
  std::vector<uint32_t> sender_slots_with_news_;
  // Null once stopped.
  Host* host_;

  // Last, so that its callbacks end first.
  const std::unique_ptr<Ingress> ingress_;
};

}  // namespace streambox
