#include "engine/join_node.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/rows_node.h"
#include "join/cross_product.h"
#include "operators/join_side.h"

namespace streambox {
namespace {

// A task is suspended once it has emitted this many full slabs, or has made this many batches. The
// second limit is for a row plan that drops most of the results.
constexpr size_t kMaxSlabsPerJoinTask = 8;
constexpr size_t kMaxBatchesPerJoinTask = 4096;

const JoinSpec& validated_join(const StageSpec& stage) {
  const JoinSpec& join = stage.join.value();
  const auto have_same_type = [](const Field& a, const Field& b) {
    return a.type == b.type && a.nullable == b.nullable;
  };
  if (join.sides.empty() || join.sides.size() > kMaxJoinSides || !stage.rows ||
      !std::ranges::equal(join.joined_fields().fields, stage.rows->values.fields, have_same_type)) {
    throw std::invalid_argument("a join's sides do not give the columns of its row plan");
  }
  if (!stage.side_inputs.empty() &&
      (stage.side_inputs.size() > 1 || !stage.side_inputs[0].needs_whole_view ||
       join.sides.size() != 2 || join.sides[0].is_optional)) {
    throw std::invalid_argument("a hash join needs one main input and one whole side input");
  }
  return join;
}

}  // namespace

// Builds a hash join's table. The rows that wait for it hold the watermark meanwhile.
class JoinNode::BuildTask final : public Task {
 public:
  BuildTask(const TaskContext& context, JoinNode& owner)
      : Task(TaskKind::kRunRows, context),
        owner_(owner),
        rows_(owner.side_inputs().view(0).store().values(Window::global())) {
    owner_.is_building_ = true;
  }

 private:
  std::optional<Outcome> run(const TaskOutput& /*output*/) override {
    table_ = JoinTable::build(owner_.spec_, *rows_, owner_.allocator_, owner_.spill_);
    return Outcome{};
  }

  void retire(const Outcome& /*outcome*/, Instant /*now*/) override {
    owner_.table_ = std::move(table_);
    owner_.is_building_ = false;
  }

  JoinNode& owner_;
  const std::shared_ptr<const PagedValues> rows_;
  std::unique_ptr<const JoinTable> table_;
};

class JoinNode::JoinTask final : public ProcessTask {
 public:
  JoinTask(const TaskContext& context, JoinNode& owner, const TakenRows& rows)
      : ProcessTask(context, owner, rows, TaskKind::kRunRows),
        join_(owner),
        queue_key_(rows.queue),
        first_task_(context.id) {}

  JoinTask(const TaskContext& context, JoinNode& owner, Suspended rows)
      : ProcessTask(context, owner, TakenRows{rows.queue, rows.epoch, {}}, TaskKind::kRunRows),
        join_(owner),
        queue_key_(rows.queue),
        first_task_(rows.first_task),
        reader_(std::move(rows.reader)) {}

  TaskId first_task() const override { return first_task_; }
  bool is_suspended() const override { return is_suspended_; }

 private:
  std::optional<Outcome> run(const TaskOutput& output) override {
    if (!reader_) {
      load_inputs();
      std::vector<BundleSlice> rows(inputs().begin(), inputs().end());
      reader_ = join_.is_hash_join()
                    ? join_.table_->probe(std::move(rows), join_.look_ahead_bytes_)
                    : read_cross_products(join_.spec_, std::move(rows), join_.allocator_);
    }
    size_t emitted_bytes = 0;
    RowRunner runner(join_.program_, join_.allocator_, join_.slab_bytes_,
                     [&](uint32_t port, BundleRef bundle) {
                       emitted_bytes += bundle->bytes().size();
                       output.emit(port, std::move(bundle));
                     });
    runner.filter_keys(output.key_filter);
    for (size_t batches = 0; reader_ && batches < kMaxBatchesPerJoinTask &&
                             emitted_bytes < kMaxSlabsPerJoinTask * join_.slab_bytes_;
         ++batches) {
      if (ColumnBatch* const batch = reader_->next()) {
        runner.add(*batch);
      } else {
        reader_.reset();
      }
    }
    runner.flush();
    return Outcome{};
  }

  void retire(const Outcome& outcome, Instant now) override {
    is_suspended_ = reader_ != nullptr;
    if (!is_suspended_) return ProcessTask::retire(outcome, now);
    join_.suspended_.push_back({queue_key_, epoch, first_task_, std::move(reader_)});
  }

  JoinNode& join_;
  const uint64_t queue_key_;
  const TaskId first_task_;
  std::unique_ptr<JoinReader> reader_;
  bool is_suspended_ = false;
};

JoinNode::JoinNode(const StageSpec& spec, SideInputs side_inputs, const Plan& plan,
                   const NodeServices& services)
    : StageNode(spec, std::move(side_inputs), plan, services.allocator, services.spill),
      allocator_(services.allocator),
      spill_(services.spill),
      slab_bytes_(max_row_slab_bytes(plan)),
      look_ahead_bytes_(MemoryPolicy(plan.memory_budget_bytes).task_load_bytes(plan.threads)),
      spec_(validated_join(spec)),
      program_(spec.rows.value()) {}

Timestamp JoinNode::advance(Timestamp input_watermark) {
  const Timestamp hold = StageNode::advance(input_watermark);
  if (input_watermark == kMaxTimestamp && hold == kMaxTimestamp) table_.reset();
  return hold;
}

Readiness JoinNode::readiness() const {
  Readiness readiness = StageNode::readiness();
  if (is_building_ || is_paused()) readiness.next_epoch.reset();
  if (!suspended_.empty()) readiness.next_epoch = suspended_.front().epoch;
  return readiness;
}

std::unique_ptr<Task> JoinNode::claim(const TaskContext& context) {
  if (!suspended_.empty()) {
    Suspended rows = std::move(suspended_.front());
    suspended_.pop_front();
    return std::make_unique<JoinTask>(context, *this, std::move(rows));
  }
  if (is_hash_join() && !table_) return std::make_unique<BuildTask>(context, *this);
  return std::make_unique<JoinTask>(context, *this, take_rows(context.memory_node));
}

// Suspended rows go on during a pause, and a snapshot is taken only once no node has a task to
// give.
void JoinNode::snapshot_state(Snapshot& snapshot) {
  if (!suspended_.empty()) {
    throw std::logic_error("a join still had work to do when its snapshot was taken");
  }
  StageNode::snapshot_state(snapshot);
}

}  // namespace streambox
