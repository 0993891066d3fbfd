#include "engine/stage_node.h"

#include <algorithm>

namespace streambox {
namespace {

// Queued rows are cut into this many tasks a thread, so that a few slow records (file names, say)
// spread over all threads, but not into tasks too short to be worth scheduling.
constexpr size_t kTasksPerThread = 2;
constexpr double kShortestTaskSeconds = 500e-6;
constexpr size_t kMostParcelsPerTask = 64;

// Waiting records hold the watermark only as far back as their own times, not their epoch's.
Timestamp earliest_time_in(const Bundle& bundle) {
  Timestamp earliest = std::min(bundle.min_timestamp(), kEndOfGlobalWindow);
  for (const Span& span : bundle.spans()) {
    if (span.window.kind == Window::Kind::kByTimestamp) continue;
    earliest = std::min(earliest, span.window.max_timestamp);
  }
  return earliest;
}

}  // namespace

StageNode::StageNode(const StageSpec& spec, const std::vector<ViewNode*>& views, uint32_t threads)
    : threads_(threads) {
  for (size_t i = 0; i < views.size(); ++i) {
    side_inputs_.push_back({views[i], spec.side_inputs[i].needs_whole_view, {}});
  }
}

void StageNode::deposit(Timestamp epoch, Parcel parcel) {
  unclaimed_rows_ += parcel.rows.size();
  peak_unclaimed_rows_ = std::max(peak_unclaimed_rows_, unclaimed_rows_);
  containers_.deposit(epoch, std::move(parcel));
}

void StageNode::defer(Timestamp epoch, BundleRef bundle, size_t side_input,
                      Timestamp window_max_timestamp) {
  epoch = std::max(epoch, earliest_time_in(*bundle));
  side_inputs_.at(side_input)
      .deferred.emplace(window_max_timestamp, Deferred{epoch, std::move(bundle)});
  deferred_epochs_.insert(epoch);
}

Timestamp StageNode::advance(Timestamp /*upstream_watermark*/) {
  for (SideInput& side : side_inputs_) {
    while (!side.deferred.empty() && side.view->is_readable(side.deferred.begin()->first)) {
      Deferred ready = std::move(side.deferred.extract(side.deferred.begin()).mapped());
      deferred_epochs_.erase(deferred_epochs_.find(ready.epoch));
      deposit(ready.epoch, Parcel(std::move(ready.bundle)));
    }
  }
  return std::min(containers_.hold(),
                  deferred_epochs_.empty() ? kMaxTimestamp : *deferred_epochs_.begin());
}

bool StageNode::awaits(size_t side_input) const {
  const SideInput& side = side_inputs_[side_input];
  return !side.deferred.empty() || (unclaimed_rows_ > 0 && side.blocks_everything());
}

size_t StageNode::backlog() const {
  return std::ranges::any_of(side_inputs_, &SideInput::blocks_everything)
             ? 0
             : containers_.unclaimed_count();
}

std::optional<Timestamp> StageNode::next_epoch() const {
  if (backlog() == 0) return std::nullopt;
  return containers_.oldest_epoch();
}

size_t StageNode::rows_per_task() const {
  const size_t tasks = threads_ == 1 ? 1 : kTasksPerThread * threads_;
  return std::max((peak_unclaimed_rows_ + tasks - 1) / tasks,
                  static_cast<size_t>(rows_per_second_ * kShortestTaskSeconds));
}

void StageNode::claim(Task& task) {
  task.kind = TaskKind::kProcess;
  task.epoch = containers_.oldest_epoch();
  containers_.begin_consuming(task.epoch);
  size_t wanted = rows_per_task();
  while (wanted > 0 && task.inputs.size() < kMostParcelsPerTask && next_epoch() == task.epoch) {
    Parcel& oldest = containers_.oldest();
    if (oldest.rows.size() <= wanted) {
      task.inputs.push_back(containers_.take_oldest());
    } else {
      task.inputs.push_back(oldest);
      task.inputs.back().rows = oldest.rows.first(wanted);
      oldest.rows = oldest.rows.subspan(wanted);
    }
    wanted -= task.inputs.back().rows.size();
    unclaimed_rows_ -= task.inputs.back().rows.size();
  }
  if (unclaimed_rows_ == 0) peak_unclaimed_rows_ = 0;
  for (const SideInput& side : side_inputs_) {
    task.side_input_watermarks.push_back(side.view->watermark());
  }
}

void StageNode::retire(const Task& task, const Outcome& /*outcome*/, Instant now) {
  containers_.end_consuming(task.epoch);
  size_t rows = 0;
  for (const Parcel& input : task.inputs) rows += input.rows.size();
  const std::chrono::duration<double> elapsed = now - task.started;
  if (elapsed.count() > 0) rows_per_second_ = static_cast<double>(rows) / elapsed.count();
}

}  // namespace streambox
