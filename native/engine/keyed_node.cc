#include "engine/keyed_node.h"

#include <algorithm>
#include <set>

namespace streambox {
namespace {

// The longer a batch, the more rows share the cost of visiting a key.
constexpr size_t kSwampingBytesPerThread = size_t{8} << 20;
constexpr Timestamp kLongestGatheringMillis = 100;
constexpr size_t kSwampingBudgetDivisor = 32;
constexpr size_t kCloggingFactor = 3;
// Producers wait long before the inboxes have this part of the budget, unless they cannot.
constexpr size_t kOverflowBudgetDivisor = 8;
constexpr size_t kLargestBatchBytes = size_t{8} << 20;

// The row range's share of the memory that it keeps alive.
size_t bytes_of(const Batch::RowRange& row_range) {
  const size_t bundle_bytes = row_range.owner->bundle()->bytes().size();
  return row_range.rows.size_bytes() +
         bundle_bytes * row_range.rows.size() / row_range.owner->row_count();
}

bool is_continued_by(const Batch::RowRange& row_range, const Batch::RowRange& next) {
  return row_range.bundle_id != 0 && next.bundle_id == row_range.bundle_id &&
         next.epoch == row_range.epoch;
}

// Each row names its window, since its others may have been taken already.
Frames waiting_frames(std::vector<Batch::RowRange> row_ranges, const Windowing& windowing) {
  return [row_ranges = std::move(row_ranges), &windowing, next = size_t{0}]() mutable {
    if (next == row_ranges.size()) return std::string();
    const Timestamp epoch = row_ranges[next].epoch;
    std::string frame = queued_rows_header(epoch);
    for (;
         next < row_ranges.size() && row_ranges[next].epoch == epoch && frame.size() < kFrameBytes;
         ++next) {
      for (const KeyedRow& entry : row_ranges[next].rows) {
        put_span(frame, entry.window(windowing), entry.span->pane, {entry.row, 1});
      }
    }
    return frame;
  };
}

}  // namespace

KeyedNode::KeyedNode(SlabAllocator& allocator, const Windowing& windowing, bool bounded,
                     const Plan& plan, SpillArea* spill)
    : allocator_(allocator),
      windowing_(windowing),
      bounded_(bounded),
      sharding_(Sharding::for_threads(plan.threads, plan.key_groups)),
      spilling_{spill, sharding_.shards, plan.threads},
      swamping_bytes_(std::min(kSwampingBytesPerThread * plan.threads,
                               allocator.budget_bytes() / kSwampingBudgetDivisor)),
      shards_(sharding_.shards),
      overflow_(allocator, spill, windowing, sharding_, swamping_bytes_) {}

void KeyedNode::address(Delivery& delivery) const {
  const BundleSlice& bundle_slice = delivery.bundle_slice;
  if (bundle_slice.rows.size() > overflow_.max_routed_rows(*bundle_slice.bundle)) return;
  delivery.routed =
      std::make_shared<const RoutedBundle>(allocator_, bundle_slice, windowing_, sharding_);
}

// The parts of one of Beam's bundles must stay together, and there is a limit to them already. So
// they overflow only if their rows are in too many sliding windows to be routed at once.
void KeyedNode::deposit(Timestamp epoch, Delivery delivery) {
  if (bounded_) epoch = kMinTimestamp;
  if (!delivery.routed || (delivery.bundle_id == 0 && must_overflow())) {
    return overflow_.add(epoch, std::move(delivery.bundle_slice));
  }
  add_to_inboxes(epoch, delivery.routed, delivery.bundle_id);
}

// Once some rows have overflowed the next do too, to keep their order.
bool KeyedNode::must_overflow() const {
  return !overflow_.empty() ||
         (spilling_.area != nullptr &&
          (is_blocked() || queued_bytes_ > allocator_.budget_bytes() / kOverflowBudgetDivisor));
}

// The inboxes may be full of rows that wait for the very epochs that have overflowed.
bool KeyedNode::can_route_overflow() const {
  if (!overflow_.can_route() || is_blocked()) return false;
  return queued_bytes_ <= swamping_bytes_ ||
         (overflow_.hold() <= input_watermark_ && !any_is_running() && !most_urgent_shard());
}

bool KeyedNode::any_is_running() const {
  return std::ranges::any_of(shards_, [](const Shard& shard) { return shard.running.has_value(); });
}

void KeyedNode::add_to_inboxes(Timestamp epoch, const std::shared_ptr<const RoutedBundle>& rows,
                               uint64_t bundle_id) {
  for (uint32_t shard = 0; shard < shard_count(); ++shard) {
    Batch::RowRange row_range{rows, rows->rows_of(shard), epoch, bundle_id};
    if (row_range.rows.empty()) continue;
    queued_bytes_ += bytes_of(row_range);
    if (shards_[shard].inbox.unclaimed_count() == 0) {
      shards_[shard].gathering_since = upstream_.processing_time;
    }
    shards_[shard].inbox.deposit(epoch, std::move(row_range));
  }
}

Timestamp KeyedNode::advance(Clocks upstream) {
  input_watermark_ =
      bounded_ && upstream.watermark < kMaxTimestamp ? kMinTimestamp : upstream.watermark;
  upstream_ = {std::min(input_watermark_, overflow_.hold()), upstream.processing_time};
  Timestamp hold = kMaxTimestamp;
  for (const Shard& shard : shards_) hold = std::min(hold, shard.running.value_or(hold_of(shard)));
  return hold;
}

Hold KeyedNode::earliest_hold() const {
  Hold hold;
  hold.include({Hold::Kind::kBundle, overflow_.hold()});
  for (const Shard& shard : shards_) {
    hold.include({kind_of_holds(), shard.status.next_timers.hold, 0, shard.status.holding_timer});
    hold.include({Hold::Kind::kBundle, shard.running.value_or(shard.inbox.hold())});
  }
  return hold;
}

Timestamp KeyedNode::earliest_queued_epoch() const {
  Timestamp epoch = overflow_.hold();
  for (const Shard& shard : shards_) {
    epoch = std::min(epoch, shard.running.value_or(shard.inbox.hold()));
  }
  return epoch;
}

bool KeyedNode::has_fired(RowMarker& marker, Timestamp expiry) {
  if (marker.generation == 0) {
    if (earliest_queued_epoch() <= marker.latest_epoch) return false;
    marker.generation = generation_++;
  }
  return std::ranges::none_of(shards_, [&](const Shard& shard) {
    return shard.status.oldest_unfired_generation <= marker.generation &&
           shard.status.next_timers.event_time <= expiry;
  });
}

Timestamp KeyedNode::watermark_of(const Shard& shard) const {
  return std::min(upstream_.watermark, shard.inbox.hold());
}

Timestamp KeyedNode::hold_of(const Shard& shard) const {
  return std::min(watermark_of(shard), shard.status.next_timers.hold);
}

Timestamp KeyedNode::next_alarm() const {
  Timestamp next = kMaxTimestamp;
  for (const Shard& shard : shards_) {
    const Timestamp time = shard.status.next_timers.processing_time;
    if (time >= upstream_.processing_time) next = std::min(next, time);
  }
  return next;
}

KeyedNode::Need KeyedNode::need_of(const Shard& shard) const {
  if (shard.running) return Need::kNothing;
  if (shard.status.has_follow_up) return Need::kFollowUp;
  const NextTimers& next_timers = shard.status.next_timers;
  if (next_timers.event_time < watermark_of(shard)) return Need::kWhatIsDue;
  const bool has_rows =
      shard.inbox.unclaimed_count() > 0 && shard.inbox.hold() <= upstream_.watermark;
  if (next_timers.processing_time < upstream_.processing_time &&
      (shard.last_took_rows || !has_rows)) {
    return Need::kWhatIsDue;
  }
  return has_rows ? Need::kRows : Need::kNothing;
}

// The search starts after the last shard served, so that equals take turns.
std::optional<uint32_t> KeyedNode::most_urgent_shard() const {
  if (is_blocked()) return std::nullopt;
  std::optional<uint32_t> best;
  for (uint32_t step = 1; step <= shard_count(); ++step) {
    const uint32_t shard = (last_claimed_ + step) % shard_count();
    if (need_of(shards_[shard]) != Need::kNothing &&
        (!best || watermark_of(shards_[shard]) < watermark_of(shards_[*best]))) {
      best = shard;
    }
  }
  return best;
}

std::optional<Timestamp> KeyedNode::next_epoch() const {
  const std::optional<uint32_t> shard = most_urgent_shard();
  if (shard) return watermark_of(shards_[*shard]);
  return can_route_overflow() ? std::optional(overflow_.hold()) : std::nullopt;
}

OperatorNode::Load KeyedNode::load() const {
  if (queued_bytes_ <= swamping_bytes_ && overflow_.empty()) return Load::kLight;
  if (next_epoch()) return Load::kSwamped;
  const bool is_far_behind =
      queued_bytes_ > kCloggingFactor * swamping_bytes_ || !overflow_.empty();
  return is_far_behind && any_is_running() ? Load::kClogged : Load::kLight;
}

bool KeyedNode::is_gathering() const {
  const auto can_wait = [this](const Shard& shard) {
    const Need need = need_of(shard);
    return need == Need::kNothing ||
           (need == Need::kRows && shard.status.next_timers.event_time >= upstream_.watermark &&
            shard.status.next_timers.processing_time >= upstream_.processing_time &&
            upstream_.processing_time < shard.gathering_since + kLongestGatheringMillis);
  };
  return queued_bytes_ <= swamping_bytes_ && overflow_.empty() &&
         upstream_.watermark < kMaxTimestamp && std::ranges::all_of(shards_, can_wait);
}

void KeyedNode::claim(Task& task) {
  if (can_route_overflow()) {
    task.kind = TaskKind::kIngest;
    task.split = kOverflow;
    task.epoch = overflow_.hold();
    // Full inboxes get only rows that a shard can take now.
    task.work =
        overflow_.begin_routing(queued_bytes_ > swamping_bytes_ ? input_watermark_ : INT64_MAX);
    return;
  }
  task.lane = task.split = last_claimed_ = most_urgent_shard().value();
  Shard& shard = shards_[task.split];
  if (must_spill_first(shard)) return start_spill(task, task.split);
  const Need need = need_of(shard);
  Batch batch{{watermark_of(shard), task.clocks.processing_time}, {}};
  task.clocks = batch.clocks;
  shard.running = task.epoch = hold_of(shard);
  if (need != Need::kFollowUp) shard.last_took_rows = need == Need::kRows;
  if (need == Need::kRows) take_rows(shard, batch);
  task.urgency = need == Need::kWhatIsDue ? Urgency::kUrgent : Urgency::kHigh;
  assign(task, std::move(batch));
}

// Later epochs join the batch for as long as nothing falls due between them.
void KeyedNode::take_rows(Shard& shard, Batch& batch) {
  const Timestamp last_epoch = std::min(upstream_.watermark, shard.status.next_timers.event_time);
  size_t bytes = 0;
  do {
    batch.row_ranges.push_back(shard.inbox.take_oldest());
    bytes += bytes_of(batch.row_ranges.back());
  } while (shard.inbox.unclaimed_count() > 0 &&
           (is_continued_by(batch.row_ranges.back(), shard.inbox.oldest()) ||
            (bytes < std::min(kLargestBatchBytes, swamping_bytes_) &&
             shard.inbox.oldest_epoch() <= last_epoch)));
  queued_bytes_ -= bytes;
}

void KeyedNode::refresh(uint32_t index) {
  Shard& shard = shards_[index];
  const ShardMemory& memory = memory_of(index);
  shard.status = status_of(index);
  shard.has_spilled = memory.has_spilled();
  spillable_bytes_ -= shard.spillable_bytes;
  // A follow-up is about cells that must stay where they are.
  shard.spillable_bytes = shard.status.has_follow_up ? 0 : memory.spillable_bytes();
  spillable_bytes_ += shard.spillable_bytes;
}

void KeyedNode::retire(const Task& task, const Outcome& /*outcome*/, Instant /*now*/) {
  if (task.split == kOverflow) {
    if (task.kind == TaskKind::kSpill) return overflow_.store().end_spill();
    for (const auto& [epoch, rows] : overflow_.end_routing()) add_to_inboxes(epoch, rows, 0);
    return;
  }
  Shard& shard = shards_[task.split];
  shard.running.reset();
  refresh(task.split);
  note_task_ended(task.split);
  std::vector<Batch::RowRange> leftovers = memory_of(task.split).take_leftovers();
  for (; !leftovers.empty(); leftovers.pop_back()) {
    queued_bytes_ += bytes_of(leftovers.back());
    shard.inbox.deposit_first(leftovers.back().epoch, leftovers.back());
  }
}

// One that has less than the average would make small runs, and free little.
bool KeyedNode::is_worth_spilling(const Shard& shard) const {
  return !shard.running && shard.spillable_bytes > 0 &&
         shard.spillable_bytes >= spillable_bytes_ / shard_count();
}

// However many spills are running, a shard must not go on growing while memory is short. The larger
// shards may all be busy, so past the alarm a small one goes too.
bool KeyedNode::must_spill_first(const Shard& shard) const {
  if (shard.spillable_bytes == 0) return false;
  const SpillPolicy& policy = spilling_.area->policy();
  return allocator_.used_bytes() >
         (is_worth_spilling(shard) ? policy.pressure_bytes : policy.alarm_bytes);
}

// Any key may be needed at any time, so all other memory is colder.
std::optional<Timestamp> KeyedNode::coldest() const {
  if (const std::optional<Timestamp> queued = overflow_.store().coldest(false)) return queued;
  const auto is_worthwhile = [this](const Shard& shard) { return is_worth_spilling(shard); };
  return std::ranges::any_of(shards_, is_worthwhile) ? std::optional(kMinTimestamp) : std::nullopt;
}

void KeyedNode::claim_spill(Task& task) {
  if (overflow_.store().coldest(false)) {
    task.split = kOverflow;
    task.work = overflow_.store().begin_spill();
    return;
  }
  const auto largest = std::ranges::max_element(
      shards_, {}, [](const Shard& shard) { return shard.running ? 0 : shard.spillable_bytes; });
  start_spill(task, static_cast<uint32_t>(largest - shards_.begin()));
}

void KeyedNode::start_spill(Task& task, uint32_t shard) {
  task.kind = TaskKind::kSpill;
  task.split = shard;
  shards_[shard].running = task.epoch = hold_of(shards_[shard]);
  task.work = [&memory = memory_of(shard)](const BundleSliceSink&) { memory.spill(); };
}

bool KeyedNode::has_large_results() const {
  return std::ranges::any_of(shards_, [this](const Shard& shard) {
    return shard.has_spilled && shard.status.next_timers.event_time < watermark_of(shard);
  });
}

void KeyedNode::snapshot_state(Snapshot& snapshot) {
  for (uint32_t shard = 0; shard < shard_count(); ++shard) {
    snapshot.add_later(
        [&memory = memory_of(shard)](Snapshot& part) { memory.snapshot_state(part); });
    std::vector<Batch::RowRange> waiting;
    shards_[shard].inbox.for_each(
        [&](Timestamp, const Batch::RowRange& row_range) { waiting.push_back(row_range); });
    if (!waiting.empty()) snapshot.add(waiting_frames(std::move(waiting), windowing_));
  }
  overflow_.snapshot_state(snapshot);
}

void KeyedNode::restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) {
  if (kind != FrameKind::kKeys) return Node::restore_state(kind, frame, restore);
  PinnedChunks chunks = restore.take_chunks();
  std::set<uint32_t> changed;
  while (!frame.at_end()) {
    const std::string_view key = frame.short_sized();
    const uint64_t resident = resident_key(key);
    const uint32_t shard = *changed.insert(sharding_.shard_of(resident)).first;
    memory_of(shard).restore_state(resident, key, frame.short_sized(), chunks);
  }
  for (const uint32_t shard : changed) refresh(shard);
}

uint64_t KeyedNode::late_rows() const {
  uint64_t rows = 0;
  for (const Shard& shard : shards_) rows += shard.status.late_rows;
  return rows;
}

}  // namespace streambox
