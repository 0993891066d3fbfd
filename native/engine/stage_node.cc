#include "engine/stage_node.h"

#include <algorithm>

namespace streambox {
namespace {

// Queued rows are cut into this many tasks a thread, so that a few slow records (file names, say)
// spread over all threads, but not into tasks too short to be worth scheduling.
constexpr size_t kTasksPerThread = 2;
constexpr double kShortestTaskSeconds = 500e-6;
constexpr size_t kFewRows = 256;
constexpr size_t kScarceBudgetDivisor = 4;
constexpr size_t kMaxBundleSlicesPerTask = 64;
// Each is large, and a harness is sent copies of all of its task's at once.
constexpr size_t kMaxPagedGroupsPerTask = 2;
// All threads may together load this part of the budget from disk.
constexpr size_t kLoadedBudgetDivisor = 32;
constexpr size_t kCloggingBundleSlicesPerThread = 32;

}  // namespace

StageNode::StageNode(SlabAllocator& allocator, const StageSpec& spec, SideInputs side_inputs,
                     const Plan& plan, SpillArea* spill)
    : allocator_(allocator),
      threads_(plan.threads),
      order_(spec.order),
      sharding_(Sharding::for_threads(plan.threads, plan.key_groups)),
      side_inputs_(std::move(side_inputs)),
      store_(allocator, spill),
      deferred_(store_, side_inputs_.size()),
      max_task_rows_(spec.max_task_rows),
      needs_stable_input_(spec.needs_stable_input) {
  if (spec.splittable) residuals_.emplace(Splits::Origin::kStage);
}

void StageNode::address(Delivery& delivery) const {
  delivery.by_shard = split_by_shard(allocator_, *delivery.bundle_slice.bundle, sharding_);
}

void StageNode::deposit(Timestamp epoch, Delivery delivery) {
  const bool is_stable = !needs_stable_input_ || delivery.lane == Delivery::kRestoredLane;
  if (is_stable && defer_if_none_can_run(epoch, delivery.bundle_slice)) return;
  const auto add = [&](uint64_t lane, BundleSlice bundle_slice) {
    const BundleSliceStore::Handle rows = store_.add(std::move(bundle_slice));
    if (is_stable) return make_room(lane, rows).containers.deposit(epoch, rows);
    unstable_bytes_ += rows.bytes();
    unstable_hold_ = std::min(unstable_hold_, epoch);
    unstable_.push_back({epoch, lane, rows});
  };
  if (order_ != StageSpec::Order::kByKey)
    add(is_ordered() ? delivery.lane : 0, delivery.bundle_slice);
  for (size_t shard = 0; shard < delivery.by_shard.size(); ++shard) {
    if (delivery.by_shard[shard]) add(shard, BundleSlice(delivery.by_shard[shard]));
  }
}

bool StageNode::defer_if_none_can_run(Timestamp epoch, const BundleSlice& bundle_slice) {
  if (is_ordered() || bundle_slice.paged ||
      bundle_slice.rows.size() < bundle_slice.bundle->rows().size()) {
    return false;
  }
  const std::optional<SideInputs::Awaited> awaited =
      side_inputs_.awaited_by_all_of(*bundle_slice.bundle);
  if (awaited) deferred_.add_unseen(epoch, bundle_slice.bundle, *awaited);
  return awaited.has_value();
}

void StageNode::note_checkpoint() {
  for (; frozen_unstable_ > 0; --frozen_unstable_, unstable_.pop_front()) {
    const auto& [epoch, lane, rows] = unstable_.front();
    unstable_bytes_ -= rows.bytes();
    make_room(lane, rows).containers.deposit(epoch, rows);
  }
  unstable_hold_ = kMaxTimestamp;
  for (const Unstable& rest : unstable_) unstable_hold_ = std::min(unstable_hold_, rest.epoch);
}

std::optional<Timestamp> StageNode::coldest() const {
  return store_.coldest(deferred_.empty() && unstable_.empty() &&
                        !side_inputs_.any_blocks_everything());
}

void StageNode::snapshot_state(Snapshot& snapshot) {
  std::vector<BundleSliceStore::Queued> queued;
  const auto add = [&](Timestamp epoch, const BundleSliceStore::Handle& rows) {
    queued.emplace_back(epoch, rows);
  };
  deferred_.for_each([&](const DeferredRecords::Entry& entry) { add(entry.epoch, entry.rows); });
  // From the last, which is the restored lane.
  for (auto lane = lanes_.rbegin(); lane != lanes_.rend(); ++lane) {
    lane->second.containers.for_each(add);
  }
  for (const Unstable& waiting : unstable_) add(waiting.epoch, waiting.rows);
  frozen_unstable_ = unstable_.size();
  store_.snapshot_state(queued, snapshot);
  std::vector<Frames> frames;
  for (const Residual& residual : residuals_ ? residuals_->residuals() : std::vector<Residual>()) {
    std::string header = begin_frame(FrameKind::kResidual);
    put_number(header, residual.watermark);
    put_number(header, residual.is_truncated);
    frames.push_back(bundle_slice_frames(header, BundleSlice(residual.rows)));
  }
  if (!frames.empty()) snapshot.add(concatenate(std::move(frames)));
}

void StageNode::restore_state(FrameKind kind, ByteReader& frame, RestoreContext& restore) {
  if (kind != FrameKind::kResidual || !residuals_) return Node::restore_state(kind, frame, restore);
  const Timestamp watermark =
      std::clamp(frame.number<Timestamp>(), kMinTimestamp, kEndOfGlobalWindow);
  const bool is_truncated = frame.number<bool>();
  residuals_->add_restored({restore.read_bundle_slice(frame).bundle, watermark, {}, is_truncated});
}

StageNode::Lane& StageNode::make_room(uint64_t lane, const BundleSliceStore::Handle& rows) {
  unclaimed_rows_ += rows.row_count();
  peak_unclaimed_rows_ = std::max(peak_unclaimed_rows_, unclaimed_rows_);
  return lanes_[lane];
}

Timestamp StageNode::advance(Clocks /*upstream*/) {
  const std::vector<DeferredRecords::Entry> ready =
      deferred_.take_ready(side_inputs_, [this](uint64_t id) {
        const auto lane = lanes_.find(id);
        return lane != lanes_.end() && lane->second.busy;
      });
  // They came before all that is still queued in their lane.
  for (auto entry = ready.rbegin(); entry != ready.rend(); ++entry) {
    auto& queue = make_room(is_ordered() ? entry->lane : 0, entry->rows).containers;
    queue.deposit_first(is_ordered() ? std::min(entry->epoch, queue.hold()) : entry->epoch,
                        entry->rows);
  }
  return std::min(earliest_hold().time, residuals_ ? residuals_->watermark() : kMaxTimestamp);
}

Hold StageNode::earliest_hold() const {
  Timestamp bundles = deferred_.hold();
  for (const auto& [id, lane] : lanes_) bundles = std::min(bundles, lane.containers.hold());
  if (unstable_hold_ < bundles) return {Hold::Kind::kCheckpoint, unstable_hold_};
  return bundles < kMaxTimestamp ? Hold{Hold::Kind::kBundle, bundles} : Hold{};
}

bool StageNode::awaits(size_t side_input) const {
  return deferred_.any_await(side_input) ||
         (unclaimed_rows_ > 0 && side_inputs_.blocks_everything(side_input));
}

OperatorNode::Load StageNode::load() const {
  if (side_inputs_.any_blocks_everything() || may_have_few_slow_rows()) return Load::kLight;
  size_t claimable = 0;
  size_t stuck = 0;
  for (const auto& [id, lane] : lanes_) {
    (lane.busy ? stuck : claimable) += lane.containers.unclaimed_count();
  }
  if (claimable > threads_) return Load::kSwamped;
  return stuck > kCloggingBundleSlicesPerThread * threads_ ? Load::kClogged : Load::kLight;
}

StageNode::Lanes::const_iterator StageNode::most_urgent_lane() const {
  // Whose they were is not known, so no producer's rows may overtake them.
  if (const auto restored = lanes_.find(Delivery::kRestoredLane); restored != lanes_.end()) {
    return restored->second.busy ? lanes_.end() : restored;
  }
  auto best = lanes_.end();
  for (auto it = lanes_.begin(); it != lanes_.end(); ++it) {
    const Lane& lane = it->second;
    if (lane.busy || lane.containers.unclaimed_count() == 0) continue;
    if (best == lanes_.end() ||
        lane.containers.oldest_epoch() < best->second.containers.oldest_epoch()) {
      best = it;
    }
  }
  return best;
}

std::optional<Timestamp> StageNode::next_epoch() const {
  if (unclaimed_rows_ == 0 || side_inputs_.any_blocks_everything()) return std::nullopt;
  const auto lane = most_urgent_lane();
  if (lane == lanes_.end()) return std::nullopt;
  return lane->second.containers.oldest_epoch();
}

// Until a task has ended there is no telling. Such rows are best run one to a task, and a producer
// that stopped to help with one would keep the rest from other threads.
bool StageNode::may_have_few_slow_rows() const {
  return rows_per_second_ == 0 && threads_ > 1 && peak_unclaimed_rows_ <= kFewRows &&
         allocator_.used_bytes() < allocator_.budget_bytes() / kScarceBudgetDivisor;
}

size_t StageNode::rows_per_task() const {
  if (may_have_few_slow_rows()) return 1;
  const size_t tasks = threads_ == 1 ? 1 : kTasksPerThread * threads_;
  return std::max((peak_unclaimed_rows_ + tasks - 1) / tasks,
                  static_cast<size_t>(rows_per_second_ * kShortestTaskSeconds));
}

void StageNode::claim(Task& task) {
  const uint64_t id = most_urgent_lane()->first;
  Lane& lane = lanes_[id];
  lane.busy = is_ordered();
  if (is_ordered()) task.lane = id;
  task.kind = TaskKind::kProcess;
  task.epoch = lane.containers.oldest_epoch();
  lane.containers.begin_consuming(task.epoch);
  const std::vector<BundleSliceStore::Handle> taken = take_rows(lane.containers, task);
  if (std::ranges::none_of(taken, &BundleSliceStore::Handle::is_spilled)) {
    std::ranges::transform(taken, std::back_inserter(task.inputs), BundleSliceStore::in_memory);
    return;
  }
  std::vector<BundleSliceStore::Loader> loaders;
  loaders.reserve(taken.size());
  for (const BundleSliceStore::Handle& rows : taken) loaders.push_back(store_.loader(rows));
  task.prepare = [loaders = std::move(loaders)](Task& self, const BundleSliceSink&) {
    for (const BundleSliceStore::Loader& load : loaders) self.inputs.push_back(load());
  };
}

std::vector<BundleSliceStore::Handle> StageNode::take_rows(
    Containers<BundleSliceStore::Handle>& queue, const Task& task) {
  const size_t max_loaded_bytes = allocator_.budget_bytes() / kLoadedBudgetDivisor / threads_;
  size_t wanted = std::min(is_ordered() ? SIZE_MAX : rows_per_task(), max_task_rows_);
  size_t loaded_bytes = 0;
  size_t paged_groups = 0;
  std::vector<BundleSliceStore::Handle> taken;
  do {
    if (!is_ordered()) {
      queue.prefer([&](const BundleSliceStore::Handle& rows) {
        return rows.is_on_memory_node(task.memory_node);
      });
    }
    taken.push_back(queue.oldest().row_count() <= wanted ? queue.take_oldest()
                                                         : queue.oldest().take_first(wanted));
    wanted -= taken.back().row_count();
    unclaimed_rows_ -= taken.back().row_count();
    loaded_bytes += taken.back().is_spilled() ? taken.back().bytes() : 0;
    paged_groups += taken.back().is_paged() ? 1 : 0;
  } while (wanted > 0 && paged_groups < kMaxPagedGroupsPerTask && loaded_bytes < max_loaded_bytes &&
           taken.size() < kMaxBundleSlicesPerTask && queue.unclaimed_count() > 0 &&
           queue.oldest_epoch() == task.epoch);
  if (unclaimed_rows_ == 0) peak_unclaimed_rows_ = 0;
  return taken;
}

void StageNode::retire(const Task& task, const Outcome& outcome, Instant now) {
  if (task.kind == TaskKind::kSpill) return store_.end_spill();
  if (residuals_) {
    for (const Residual& residual : task.residuals) {
      residuals_->add_residual(residual, task.lane, now);
    }
    if (task.kind == TaskKind::kResume) return residuals_->retire(task, outcome, now);
  }
  const auto lane = lanes_.find(is_ordered() ? task.lane : 0);
  size_t rows = 0;
  for (const BundleSlice& input : task.inputs) rows += input.rows.size();
  std::vector<BundleSlice> unprocessed = last_rows(task.inputs, outcome.unprocessed);
  for (; !unprocessed.empty(); unprocessed.pop_back()) {
    const BundleSliceStore::Handle left = store_.add(unprocessed.back());
    rows -= left.row_count();
    make_room(lane->first, left).containers.deposit_first(task.epoch, left);
  }
  lane->second.containers.end_consuming(task.epoch);
  lane->second.busy = false;
  if (is_ordered() && lane->second.containers.unclaimed_count() == 0) lanes_.erase(lane);
  const std::chrono::duration<double> elapsed = now - task.started;
  if (elapsed.count() > 0) rows_per_second_ = static_cast<double>(rows) / elapsed.count();
}

}  // namespace streambox
