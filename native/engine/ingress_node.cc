#include "engine/ingress_node.h"

#include <algorithm>
#include <chrono>

#include "engine/rows_node.h"
#include "record/pane.h"

namespace streambox {
namespace {

// Long enough to be worth a task, and short enough for its output to stay in cache.
constexpr size_t kSlabsPerRead = 4;
// A busy sender's next slot comes sooner than a thread could sleep and wake.
constexpr auto kLongestSpin = std::chrono::microseconds(20);

IngressSpec with_recovery_of(const Plan& plan, IngressSpec spec) {
  if (plan.is_fragment) spec.recovery = IngressSpec::Recovery::kCluster;
  if (plan.takes_checkpoints) spec.recovery = IngressSpec::Recovery::kCheckpoints;
  return spec;
}

}  // namespace

class IngressNode::SenderSlot final : public RecordSink {
 public:
  explicit SenderSlot(const IngressNode& node)
      : timestamp_field_(node.timestamp_field_),
        rows_(node.rows_, node.allocator_, node.slab_bytes_, forward()),
        dead_letters_(node.dead_letters_, node.allocator_, node.slab_bytes_, forward()),
        letters_(node.allocator_, node.slab_bytes_,
                 [this](BundleRef bundle) { dead_letters_.add(BundleSlice(std::move(bundle))); }) {
    letters_.start_span(Window::global(), kNoPane);
  }

  void begin_task(const PortSink& sink, Timestamp epoch) {
    sink_ = &sink;
    epoch_ = epoch;
    has_given_ = false;
  }

  void end_task() {
    rows_.flush();
    letters_.flush();
    dead_letters_.flush();
  }

  // Whether the task has had anything from the sender, given that this is its watermark.
  bool has_news(Timestamp watermark) {
    return std::exchange(watermark_, watermark) != watermark || has_given_;
  }

  void on_rows(const PackedRows& rows) override {
    has_given_ = true;
    rows_.add_packed(rows.bytes, rows.count, rows.starts, timestamp_field_);
  }

  void on_bad_record(std::string_view record, std::string_view reason,
                     std::string_view sender) override {
    has_given_ = true;
    letters_.append(std::min(epoch_, kEndOfGlobalWindow), {}, dead_letter(record, reason, sender));
  }

 private:
  PortSink forward() {
    return [this](uint32_t port, BundleRef bundle) { (*sink_)(port, std::move(bundle)); };
  }

  const uint32_t timestamp_field_;
  RowRunner rows_;
  RowRunner dead_letters_;
  BundleWriter letters_;
  Timestamp watermark_ = kMinTimestamp;
  // Of the running task.
  const PortSink* sink_ = nullptr;
  Timestamp epoch_ = kMinTimestamp;
  bool has_given_ = false;
};

IngressNode::IngressNode(SlabAllocator& allocator, const NativeSourceSpec& spec, const Plan& plan,
                         Host& host, LogSink log)
    : allocator_(allocator),
      slab_bytes_(max_row_slab_bytes(plan)),
      timestamp_field_(spec.ingress.timestamp_field),
      rows_(RowPlan{.values = spec.ingress.schema, .branches = spec.branches}),
      dead_letters_(spec.dead_letters),
      host_(&host),
      ingress_(Ingress::open(with_recovery_of(plan, spec.ingress), true, std::move(log))) {
  sender_slots_.resize(spec.ingress.senders);
  splits_.begin(spec.ingress.senders, host.now());
}

IngressNode::~IngressNode() = default;

Timestamp IngressNode::advance(Clocks /*upstream*/) {
  if (std::exchange(is_held_, false)) ingress_->admit_senders();
  return splits_.watermark();
}

void IngressNode::snapshot_state(Snapshot& snapshot) {
  for (uint32_t sender_slot = 0; sender_slot < sender_slots_.size(); ++sender_slot) {
    const Ingress::Standing standing = ingress_->snapshot_state(sender_slot);
    if (standing.name.empty() && !standing.has_finished) continue;
    std::string frame = begin_frame(FrameKind::kSenderSlot);
    put_number(frame, sender_slot);
    put_short_sized(frame, standing.name);
    put_number(frame, standing.has_finished);
    put_number(frame, standing.rows);
    put_number(frame, standing.bad_records);
    put_number(frame, standing.input);
    snapshot.add(one_frame([frame] { return frame; }));
  }
}

void IngressNode::restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) {
  if (kind != FrameKind::kSenderSlot) return Node::restore_state(kind, frame, restore);
  const auto sender_slot = frame.number<uint32_t>();
  if (sender_slot >= sender_slots_.size())
    throw std::invalid_argument("it has fewer senders than it had");
  Ingress::Standing standing{std::string(frame.short_sized()), frame.number<bool>(),
                             frame.number<uint64_t>(), frame.number<uint64_t>()};
  standing.input = frame.at_end() ? InputProgress{standing.rows + standing.bad_records}
                                  : frame.number<InputProgress>();
  ingress_->restore(sender_slot, standing);
}

void IngressNode::prepare_read(Task& task) {
  task.kind = TaskKind::kReceive;
  task.run = [this, &task](const PortSink& sink) { return read(task, sink); };
}

// A task ends at a watermark, so that what follows it is in the next epoch.
Outcome IngressNode::read(const Task& task, const PortSink& sink) {
  if ((task.flags & kDrains) != 0) return {.watermark = kMaxTimestamp};
  std::unique_ptr<SenderSlot>& sender_slot = sender_slots_[task.split];
  if (!sender_slot) sender_slot = std::make_unique<SenderSlot>(*this);
  sender_slot->begin_task(sink, task.epoch);
  const size_t max_bytes = kSlabsPerRead * slab_bytes_;
  const auto give_up = std::chrono::steady_clock::now() + kLongestSpin;
  Ingress::Progress progress;
  bool is_idle = false;
  do {
    progress = ingress_->read(task.split, max_bytes, *sender_slot);
    is_idle = !sender_slot->has_news(progress.watermark) && progress.caught_up;
  } while (is_idle && std::chrono::steady_clock::now() < give_up);
  sender_slot->end_task();
  if (is_idle) ingress_->watch(task.split, [this, number = task.split] { note_news(number); });
  return {.watermark = progress.watermark, .caught_up = is_idle};
}

void IngressNode::note_news(uint32_t sender_slot) {
  const std::lock_guard lock(news_mutex_);
  sender_slots_with_news_.push_back(sender_slot);
  if (host_ != nullptr) host_->wake_one();
}

// News of a sender slot whose task has yet to end is kept until it has.
void IngressNode::collect_news(Instant now) {
  const std::lock_guard lock(news_mutex_);
  std::erase_if(sender_slots_with_news_,
                [&](uint32_t sender_slot) { return splits_.wake(sender_slot, now); });
}

void IngressNode::retire(const Task& task, const Outcome& outcome, Instant now) {
  splits_.retire(task, outcome, now);
}

void IngressNode::stop() {
  const std::lock_guard lock(news_mutex_);
  host_ = nullptr;
}

}  // namespace streambox
