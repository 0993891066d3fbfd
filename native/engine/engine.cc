#include "engine/engine.h"

#include <algorithm>

#include "engine/exchange_input_node.h"
#include "engine/stage_node.h"

namespace streambox {
namespace {

Plan validated(Plan plan) {
  validate(plan);
  return plan;
}

std::unique_ptr<SpillArea> spill_area_for(const Plan& plan) {
  if (plan.spill_directory.empty()) return nullptr;
  const size_t holders = std::ranges::count_if(plan.nodes, &NodeSpec::holds_data);
  return std::make_unique<SpillArea>(plan.spill_directory,
                                     plan.spill_policy.value_or(SpillPolicy::for_budget(
                                         plan.memory_budget_bytes, plan.threads, holders)));
}

}  // namespace

Engine::Engine(Plan plan, Host& host, MemoryTier& dram, const MemoryNodes& machine)
    : plan_(validated(std::move(plan))),
      host_(host),
      machine_(machine),
      allocator_(dram, plan_.memory_budget_bytes, machine, plan_.hbm),
      spill_(spill_area_for(plan_)),
      topology_(plan_),
      nodes_(make_nodes(plan_, topology_, {allocator_, spill_.get(), host, log_}, watermarks_)),
      governor_(plan_, watermarks_, machine, allocator_),
      barrier_(plan_.restores),
      stage_tasks_(plan_.nodes.size()),
      scheduler_(plan_, topology_, nodes_, watermarks_, allocator_, governor_, barrier_,
                 stage_tasks_),
      board_(plan_, nodes_, watermarks_, scheduler_),
      acks_(plan_, topology_, nodes_),
      withheld_(plan_.memory_budget_bytes / kWithheldBudgetDivisor),
      restore_context_(allocator_, spill_.get()) {
  if (std::ranges::any_of(plan_.nodes, &NodeSpec::has_test_stream))
    test_stream_time_ = kMinTimestamp;
  wall_time_ = host.wall_time();
  advance_watermarks();
}

Engine::Next Engine::next() {
  for (;;) {
    const Next next = claim();
    if (next.task == nullptr || execute(*next.task)) return next;
  }
}

Advice Engine::advice_for(const Task& task, bool threads_are_idle) const {
  if (over_) return Advice::kYield;
  const Advice advice = scheduler_.advise(task, threads_are_idle);
  const bool would_go_on = advice == Advice::kContinue || advice == Advice::kShare;
  return would_go_on && !task.is_question() && must_wait_for_spills() ? Advice::kWait : advice;
}

// It stands still at a barrier, or timers that set timers could keep the job from ever freezing.
Timestamp Engine::processing_time() {
  if (!scheduler_.is_at_barrier()) wall_time_ = host_.wall_time();
  return test_stream_time_.value_or(wall_time_);
}

bool Engine::execute(const Task& task) {
  Outcome outcome;
  if (task.run) {
    run_step(task, [&](const BundleSliceSink&) {
      outcome = task.run(
          [&](uint32_t port, BundleRef bundle) { emit(task.id, port, std::move(bundle)); });
    });
  } else if (task.prepare) {
    // The task is this thread's alone, and dropping the step frees the rows that it has copied.
    Task& own = const_cast<Task&>(task);
    run_step(task,
             [&](const BundleSliceSink& sink) { std::exchange(own.prepare, nullptr)(own, sink); });
    if (!task.inputs.empty() || !task.work_items.empty() || task.snapshot) return true;
  } else if (!task.is_native()) {
    return true;
  }
  complete(task.id, outcome);
  return false;
}

void Engine::run_step(const Task& task, const std::function<void(const BundleSliceSink&)>& step) {
  const UrgencyScope scope(task.kind == TaskKind::kSpill ? Urgency::kLow : task.urgency);
  try {
    step([&](const BundleSlice& bundle_slice) {
      Lock lock(mutex_);
      deposit(lock, task, 0, bundle_slice);
      wake_if_any_idle();
    });
  } catch (const std::exception& error) {
    const Lock lock(mutex_);
    fail((task.is_of_no_node() ? "a snapshot" : "step '" + plan_.nodes[task.node].name + "'") +
         " failed: " + error.what());
  }
}

Advice Engine::emit(TaskId task_id, uint32_t port, BundleRef bundle) {
  Lock lock(mutex_);
  Task& task = running(task_id);
  if (task.is_of_no_node()) throw std::invalid_argument("that task cannot emit");
  if (task.is_question()) {
    task.answers.emplace_back(std::move(bundle));
    return Advice::kContinue;
  }
  governor_.sample_if_due(host_);
  time_barrier();
  if (!task.is_native()) {
    barrier_.note_host_output(task.id, bundle->bytes().size(), allocator_.budget_bytes());
  }
  deposit(lock, task, port, BundleSlice(std::move(bundle)));
  for (const Task* chore = nullptr;
       (chore = claim_spill(true)) || (chore = claim_unattended_ingest(task, port));) {
    lock.unlock();
    execute(*chore);
    lock.lock();
  }
  wake_if_any_idle();
  return advice_for(task, false);
}

ExchangeInputNode& Engine::exchange_input_at(NodeId id) const {
  if (!plan_.nodes.at(id).is_exchange_input())
    throw std::invalid_argument("only an inlet can be fed");
  return static_cast<ExchangeInputNode&>(*nodes_[id]);
}

void Engine::feed(NodeId exchange_input, BundleRef bundle) {
  Lock lock(mutex_);
  const Task arrival{.node = exchange_input,
                     .epoch = exchange_input_at(exchange_input).watermark()};
  deposit(lock, arrival, 0, BundleSlice(std::move(bundle)));
  advance_watermarks();
}

void Engine::advance_exchange_input(NodeId exchange_input, Timestamp watermark) {
  const Lock lock(mutex_);
  exchange_input_at(exchange_input).raise_watermark(watermark);
  advance_watermarks();
}

void Engine::deposit(Lock& lock, const Task& task, uint32_t port, const BundleSlice& bundle_slice) {
  if (bundle_slice.rows.empty()) return;
  board_.count_output(task.node, bundle_slice.rows.size());
  for (const Topology::Edge& edge : topology_.consumers(task.node)) {
    if (edge.port != port) continue;
    OperatorNode& consumer = operator_at(edge.consumer);
    // Lanes that share a number by chance only run one after another.
    Delivery delivery{bundle_slice, task.lane * plan_.nodes.size() + task.node};
    if (consumer.needs_addressing()) {
      lock.unlock();
      consumer.address(delivery);
      lock.lock();
    }
    board_.count_input(edge.consumer, bundle_slice.rows.size());
    if (!plan_.nodes[edge.consumer].takes_whole_bundles) {
      deliver(task, edge.consumer, std::move(delivery));
    } else if (plan_.nodes[task.node].is_exchange_input()) {
      // No task starts between the parts of an exchange buffer.
      delivery.bundle_id = last_task_id_ + 1;
      deliver(task, edge.consumer, std::move(delivery));
    } else {
      delivery.bundle_id = task.id;
      withheld_.add(task.id, {edge.consumer, std::move(delivery)});
      while (withheld_.is_full()) deliver_withheld(running(withheld_.largest_producer()));
    }
  }
}

void Engine::deliver(const Task& producer, NodeId consumer, Delivery delivery) {
  const Timestamp epoch = watermarks_.epoch_at(producer.node, consumer, producer.epoch);
  acks_.note_deposit(producer.node, consumer, epoch, *delivery.bundle_slice.bundle);
  operator_at(consumer).deposit(epoch, std::move(delivery));
}

void Engine::deliver_withheld(const Task& producer) {
  for (WithheldOutputs::Output& output : withheld_.take(producer.id)) {
    deliver(producer, output.consumer, std::move(output.delivery));
  }
}

const Task* Engine::next_downstream(TaskId task_id) {
  for (;;) {
    Lock lock(mutex_);
    const std::optional<NodeId> node = scheduler_.swamped_by(running(task_id).node);
    if (over_ || !node) return nullptr;
    const Task* task = claim_from(*node, true);
    lock.unlock();
    if (execute(*task)) return task;
  }
}

Advice Engine::advise(TaskId task_id) {
  const Lock lock(mutex_);
  time_barrier();
  return advice_for(running(task_id), busy_threads_ < plan_.threads);
}

const Task& Engine::task(TaskId id) {
  const Lock lock(mutex_);
  return running(id);
}

void Engine::defer(TaskId task_id, BundleRef bundle, size_t side_input,
                   Timestamp window_max_timestamp) {
  Lock lock(mutex_);
  const Task& task = running(task_id);
  auto* stage = dynamic_cast<StageNode*>(nodes_[task.node].get());
  if (stage == nullptr) throw std::invalid_argument("only stages without state can defer records");
  if (bundle->rows().empty()) return;
  stage->defer(task, std::move(bundle), {side_input, window_max_timestamp});
  spill_while_short(lock);
}

Residual Engine::checked(const Task& task, Residual residual) const {
  if (!plan_.nodes[task.node].is_splittable()) {
    throw std::invalid_argument("only splittable stages can hand back work");
  }
  // At the very end of time the job would count as finished.
  residual.watermark = std::min(std::max(residual.watermark, task.epoch), kEndOfGlobalWindow);
  residual.is_truncated = task.is_truncated;
  return residual;
}

void Engine::resume_later(TaskId task_id, Residual residual) {
  const Lock lock(mutex_);
  Task& task = running(task_id);
  task.residuals.push_back(checked(task, std::move(residual)));
}

void Engine::share(TaskId task_id, Residual residual) {
  const Lock lock(mutex_);
  const Task& task = running(task_id);
  residual = checked(task, std::move(residual));
  // An id that no task will have makes a lane of its own.
  nodes_[task.node]->splits()->add_residual(residual, ++last_task_id_, host_.now());
  wake_if_any_idle();
}

ViewNode& Engine::view_of(const Task& task, size_t side_input) const {
  const SideInputs* side_inputs = nodes_[task.node]->side_inputs();
  if (side_inputs == nullptr) throw std::invalid_argument("only stages have side inputs");
  return side_inputs->view(side_input);
}

std::shared_ptr<const PagedValues> Engine::side_input(TaskId task_id, size_t index,
                                                      const Window& window) {
  const Lock lock(mutex_);
  ViewNode& view = view_of(running(task_id), index);
  if (!view.is_readable(window)) {
    throw std::invalid_argument("a side input was read in a window that is still open");
  }
  return view.store().values(window);
}

uint64_t Engine::side_input_version(TaskId task_id, size_t index, const Window& window) {
  const Lock lock(mutex_);
  return view_of(running(task_id), index).store().version(window);
}

std::shared_ptr<const PagedValues> Engine::paged_group(TaskId task_id, size_t input) {
  const Lock lock(mutex_);
  std::shared_ptr<const PagedValues> paged = running(task_id).inputs.at(input).paged;
  if (!paged) throw std::invalid_argument("that input is not a paged group");
  return paged;
}

StatefulShard& Engine::state(TaskId task_id) {
  StatefulShard* const shard = task(task_id).state;
  if (shard == nullptr) throw std::invalid_argument("only stateful stages have state");
  return *shard;
}

uint32_t Engine::keep_open(TaskId task_id, std::shared_ptr<const PagedValues> values) {
  const Lock lock(mutex_);
  auto& open = running(task_id).open_values;
  if (open.empty() || open.back() != values) open.push_back(std::move(values));
  return static_cast<uint32_t>(open.size() - 1);
}

std::shared_ptr<const PagedValues> Engine::open_values(TaskId task_id, uint32_t handle) {
  const Lock lock(mutex_);
  return running(task_id).open_values.at(handle);
}

void Engine::complete(TaskId task_id, const Outcome& outcome) {
  // Declared first so that the task's bundles are freed after the lock is released.
  decltype(running_)::node_type finished;
  Lock lock(mutex_);
  Task& task = running(task_id);
  task.unprocessed = outcome.unprocessed;
  if (task.work) {
    lock.unlock();
    run_step(task, task.work);
    lock.lock();
  }
  deliver_withheld(task);
  finished = running_.extract(task_id);
  barrier_.note_completed(task_id);
  if (!task.nested) --busy_threads_;
  if (task.kind == TaskKind::kSpill) --running_spills_;
  if (task.kind == TaskKind::kProcess) --stage_tasks_[task.node];
  if (task.is_dram_heavy) governor_.end_heavy_task();
  if (task.is_of_no_node()) {
    retire_barrier_task(task, outcome);
  } else {
    nodes_[task.node]->retire(task, outcome, host_.now());
    board_.count_completed(task);
  }
  // It began too early to be woken with the rest.
  if (task.is_of_no_node() || ((task.flags & kDrains) == 0 && !task.is_truncated &&
                               nodes_[task.node]->splits() != nullptr)) {
    wake_splits_to_drain();
  }
  if (test_stream_time_) {
    const Timestamp advance = std::clamp<Timestamp>(outcome.clock_advance, 0, kForever);
    test_stream_time_ = std::min(*test_stream_time_ + advance, kMaxTimestamp);
  }
  advance_watermarks();
  wake_if_any_idle();
}

void Engine::advance_watermarks() {
  if (!barrier_.admits_tasks()) return;
  const Timestamp time = processing_time();
  next_alarm_ = kMaxTimestamp;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    // Overlapping windows' results can be far larger than their state, so a snapshot has the state.
    const bool keeps_windows = barrier_.is_unaligned() && plan_.nodes[id].is<GroupingSpec>();
    const Timestamp watermark = keeps_windows ? kMinTimestamp : watermarks_.upstream(id);
    watermarks_.update(id, nodes_[id]->advance({watermark, time}));
    next_alarm_ = std::min(next_alarm_, nodes_[id]->next_alarm());
  }
  board_.time_delays(host_.now());
  discard_unneeded_side_inputs();
  if (!is_finished() || barrier_.phase != Barrier::Phase::kRunning) return;
  if (plan_.takes_checkpoints && !barrier_.has_stored_end) barrier_.request(0);
  if (barrier_.is_wanted()) return;
  over_ = true;
  host_.wake_all();
}

void Engine::discard_unneeded_side_inputs() {
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (!plan_.nodes[id].is<ViewSpec>()) continue;
    Timestamp needed_from = kMaxTimestamp;
    for (const Topology::SideEdge& reader : topology_.readers(id)) {
      const Timestamp watermark = watermarks_.output(reader.stage);
      if (watermark < kMaxTimestamp) {
        needed_from = std::min(needed_from, watermark - reader.retention);
      }
    }
    static_cast<ViewNode&>(*nodes_[id]).expire_windows_ending_before(needed_from);
  }
}

bool Engine::is_finished() const {
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (watermarks_.output(id) < kMaxTimestamp) return false;
  }
  return running_spills_ == 0;
}

// For senders; or in a fragment, for more input or a checkpoint.
bool Engine::awaits_outside() const {
  for (NodeId id = 0; plan_.is_fragment && id < nodes_.size(); ++id) {
    if (plan_.nodes[id].is_exchange_input() && watermarks_.output(id) < kMaxTimestamp) return true;
    if (nodes_[id]->unstable_bytes() > 0) return true;
  }
  return scheduler_.awaits_senders();
}

// The thread that wakes does the same if it finds a task, so one call reaches as many as needed.
void Engine::wake_if_any_idle() {
  if (busy_threads_ < plan_.threads) host_.wake_one();
}

void Engine::stop() {
  const Lock lock(mutex_);
  over_ = true;
  for (const auto& node : nodes_) node->stop();
  host_.wake_all();
}

void Engine::fail(const std::string& message) {
  if (!failure_) failure_ = message;
  over_ = true;
  host_.wake_all();
  throw JobFailed(*failure_);
}

std::string Engine::describe_stall() const {
  std::string report = "the job has stalled with " + std::to_string(allocator_.used_bytes()) +
                       " bytes in use; output watermarks:";
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    report += "\n  " + plan_.nodes[id].name + ": " + std::to_string(watermarks_.output(id));
  }
  return report;
}

Task& Engine::running(TaskId id) {
  const auto found = running_.find(id);
  if (found == running_.end()) {
    throw std::invalid_argument("task " + std::to_string(id) + " is not running");
  }
  return found->second;
}

Timestamp Engine::watermark(NodeId node) const {
  const Lock lock(mutex_);
  if (node >= nodes_.size()) throw std::out_of_range("there is no such node");
  return watermarks_.output(node);
}

EngineStatus Engine::status() {
  using Phase = EngineStatus::Phase;
  const Lock lock(mutex_);
  const Instant now = host_.now();
  Phase phase =
      barrier_.phase == Barrier::Phase::kFrozen ? Phase::kSnapshotting : Phase::kRestoring;
  if (barrier_.admits_tasks()) {
    phase = scheduler_.is_at_barrier() ? Phase::kSnapshotting : Phase::kRunning;
    acks_.update(running_, last_task_id_ + 1);
    board_.refresh(running_, acks_, now);
  }
  if (phase != Phase::kRestoring) board_.count_dropped();
  return {now,
          phase,
          {allocator_.budget_bytes(), allocator_.used_bytes(), allocator_.peak_bytes(),
           allocator_.hbm_budget_bytes(), allocator_.hbm_bytes(), spill_ ? spill_->held_bytes() : 0,
           spilled_bytes(), allocator_.knob()},
          board_.statuses(),
          log_.latest()};
}

uint64_t Engine::late_rows(NodeId node) const {
  const Lock lock(mutex_);
  return nodes_.at(node)->late_rows();
}

}  // namespace streambox
