#include "engine/engine.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "engine/exchange_input_node.h"
#include "engine/grouping_node.h"
#include "engine/native_source_node.h"
#include "engine/stage_node.h"
#include "rows/evaluator.h"

namespace streambox {
namespace {

Task::Restrictions& restrictions_of(Task& task) {
  Task::Restrictions* const restrictions = task.restrictions();
  if (restrictions == nullptr) {
    throw std::invalid_argument("only splittable stages can hand back work");
  }
  return *restrictions;
}

// Prepares a residual that the task hands back. Its watermark hold may not precede the task's
// epoch, nor reach the end of time, where the job counts as finished.
Residual residual_of(Task& task, Residual residual) {
  residual.watermark = std::min(std::max(residual.watermark, task.epoch), kEndOfGlobalWindow);
  residual.is_truncated = restrictions_of(task).is_truncated;
  return residual;
}

// Whether the task counts towards NodeStatus::tasks_done. Reads do not, and nor does a task that
// hands back work with a delay, since both may only have polled for input.
bool counts_as_work(Task& task, const NodeSpec& node) {
  const auto has_delay = [](const Residual& residual) { return residual.delay.count() > 0; };
  const Task::Restrictions* restrictions = task.restrictions();
  return !node.is_source() &&
         (restrictions == nullptr || std::ranges::none_of(restrictions->residuals, has_delay));
}

// Returns the filter of the join that is a port's only consumer, or null. The nodes never change
// and the filter is thread-safe, so this needs no lock.
std::shared_ptr<const ResidentKeyFilter> join_filter_after(
    const JobState& job, NodeId producer, uint32_t port) NO_THREAD_SAFETY_ANALYSIS {
  const std::span<const Topology::Edge> edges = job.topology.consumers(producer, port);
  if (edges.size() != 1) return nullptr;
  const GroupingNode* const grouping = job.nodes[edges.front().consumer].grouping;
  return grouping == nullptr ? nullptr : grouping->join_filter();
}

}  // namespace

Engine::Engine(Plan plan, Host& host, MemoryTier& dram, const MemoryNodes& machine)
    : job_(std::move(plan), host, dram, machine),
      scheduler_(job_),
      router_(job_),
      checkpoints_(job_, [this] { spill_while_memory_is_short(); }),
      state_access_(job_),
      monitor_(job_) {
  const MutexLock lock(job_.mutex);
  job_.advance_watermarks();
}

Engine::Next Engine::next() {
  for (;;) {
    const Next claimed = claim();
    if (claimed.task == nullptr || execute(*claimed.task)) return claimed;
  }
}

// `host_can_take_task` is false if the host cannot run another task now, so that only a native task
// may start.
Engine::Next Engine::claim(bool host_can_take_task) {
  const MutexLock lock(job_.mutex);
  if (job_.failure) throw JobFailed(*job_.failure);
  if (job_.is_over) return {.over = true};
  if (!job_.barrier.admits_tasks()) {
    return {.task = checkpoints_.claim_while_paused(host_can_take_task)};
  }
  // These two request a checkpoint if input is waiting for one, and make a barrier unaligned if its
  // alignment has taken too long.
  checkpoints_.request_if_awaited(/*is_idle=*/false);
  checkpoints_.unalign_if_overdue();
  const Instant now = job_.host.now();
  const Timestamp processing_time = job_.processing_time();
  if (processing_time > job_.progress.next_processing_timer()) job_.advance_watermarks();
  const Task* claimed = scheduler_.claim(now, host_can_take_task);
  if (claimed == nullptr) return idle(now, processing_time, host_can_take_task);
  job_.wake_if_any_idle();
  return {.task = claimed};
}

// Decides what a thread does when no node has a task for it: take a snapshot, wait, or fail the job
// because nothing could ever wake it.
Engine::Next Engine::idle(Instant now, Timestamp processing_time, bool host_can_take_task) {
  const Instant deadline = scheduler_.next_deadline(now, processing_time, host_can_take_task);
  if (!host_can_take_task) return {.deadline = deadline};
  const bool is_quiescent = job_.running.empty() && deadline == Instant::max();
  checkpoints_.request_if_awaited(is_quiescent && !job_.policy().awaits_native_input());
  if (job_.running.empty() && job_.is_at_barrier()) return {.task = checkpoints_.claim_snapshot()};
  if (is_quiescent && !awaits_external_event()) job_.fail(describe_stall());
  return {.deadline = deadline};
}

// A native source, which the engine reads without the host, may wait for its input. A fragment may
// wait for more input, or for the checkpoint that releases the rows of a stage that needs stable
// input.
bool Engine::awaits_external_event() {
  for (NodeId id = 0; job_.plan.is_fragment && id < job_.nodes.size(); ++id) {
    const NodeRoles& roles = job_.nodes[id];
    if (roles.exchange_input != nullptr && job_.progress.watermarks().output(id) < kMaxTimestamp) {
      return true;
    }
    if (roles.stage != nullptr && roles.stage->unstable_bytes() > 0) return true;
  }
  return job_.policy().awaits_native_input();
}

std::string Engine::describe_stall() const {
  std::string report = "the job has stalled with " + std::to_string(job_.allocator.used_bytes()) +
                       " bytes in use; output watermarks:";
  for (NodeId id = 0; id < job_.nodes.size(); ++id) {
    report += "\n  " + job_.plan.nodes[id].name + ": " +
              std::to_string(job_.progress.watermarks().output(id));
  }
  return report;
}

// Does the engine's part of the task, once. Returns true if the host's part is left, and false if
// the task is complete.
bool Engine::execute(const Task& task) {
  // Hosts see tasks as const, but the engine owns this one, and no other thread is using it.
  Task& own = const_cast<Task&>(task);
  if (std::exchange(own.has_run_, true)) return true;
  std::optional<Outcome> outcome;
  run_native_part(task, [&](const TaskOutput& output) { outcome = own.run(output); });
  if (outcome) complete(task.id, *outcome);
  return !outcome;
}

void Engine::run_native_part(const Task& task, const std::function<void(const TaskOutput&)>& body) {
  const UrgencyScope scope(task.urgency);
  const NativeTimes::Scope timed(job_.native_times, task);
  const TaskOutput output{
      .results =
          [&](const BundleSlice& bundle_slice) {
            const MutexLock lock(job_.mutex);
            router_.route(OutputRouter::Producer::of(task), /*port=*/0, bundle_slice);
            job_.wake_if_any_idle();
          },
      .emit = [&](uint32_t port, BundleRef bundle) { emit(task.id, port, std::move(bundle)); },
      .key_filter = [&](uint32_t port) { return join_filter_after(job_, task.node, port); }};
  try {
    body(output);
  } catch (const StepFailed& error) {
    const MutexLock lock(job_.mutex);
    job_.fail(error.what());
  } catch (const std::exception& error) {
    const MutexLock lock(job_.mutex);
    job_.fail((task.is_job_wide() ? "a snapshot" : "step '" + plan().nodes[task.node].name + "'") +
              " failed: " + error.what());
  }
}

void Engine::spill_while_memory_is_short() {
  const MutexLock lock(job_.mutex);
  while (const Task* spill = scheduler_.claim_spill(/*nested=*/true)) {
    const MutexUnlock unlock(job_.mutex);
    execute(*spill);
  }
}

const Task* Engine::next_downstream(TaskId task_id) {
  const MutexLock lock(job_.mutex);
  for (;;) {
    const Task& producer = job_.running.at(task_id);
    if (job_.is_over || producer.is_job_wide()) return nullptr;
    const Task* downstream = scheduler_.claim_downstream(producer.node);
    if (downstream == nullptr) return nullptr;
    const MutexUnlock unlock(job_.mutex);
    if (execute(*downstream)) return downstream;
  }
}

const Task* Engine::fuse(TaskId task_id, uint32_t port, Timestamp timestamp) {
  const MutexLock lock(job_.mutex);
  const Task& producer = job_.running.at(task_id);
  const std::span<const Topology::Edge> edges = job_.topology.consumers(producer.node, port);
  if (producer.is_job_wide() || edges.size() != 1 ||
      job_.nodes[edges.front().consumer].stage == nullptr ||
      plan().nodes[edges.front().consumer].is_splittable()) {
    throw std::invalid_argument("only a port that leads to one plain stage can be fused");
  }
  if (job_.is_over) return nullptr;
  checkpoints_.unalign_if_overdue();
  // This queues the records that a new pane has released, so that no element overtakes them.
  job_.advance_watermarks();
  return scheduler_.claim_fused(OutputRouter::Producer::of(producer), edges.front().consumer,
                                std::clamp(timestamp, kMinTimestamp, kMaxTimestamp));
}

Advice Engine::advise(TaskId task_id) {
  const MutexLock lock(job_.mutex);
  checkpoints_.unalign_if_overdue();
  const bool threads_are_idle = job_.running.busy_threads() < plan().threads;
  return scheduler_.advise(job_.running.at(task_id), threads_are_idle);
}

const Task& Engine::task(TaskId id) {
  const MutexLock lock(job_.mutex);
  return job_.running.at(id);
}

Advice Engine::emit(TaskId task_id, uint32_t port, BundleRef bundle) {
  const MutexLock lock(job_.mutex);
  Task& producer = job_.running.at(task_id);
  if (producer.is_job_wide()) throw std::invalid_argument("that task cannot emit");
  // What a merge request emits is its answer to the node, and does not go downstream.
  if (std::vector<BundleSlice>* results = producer.merge_results()) {
    results->emplace_back(std::move(bundle));
    return Advice::kContinue;
  }
  job_.memory_governor.sample_if_due(job_.host);
  checkpoints_.unalign_if_overdue();
  // User code, joins and scans can make any amount of output from one row, so they may emit only so
  // much while an unaligned barrier has lifted back pressure.
  if (!producer.is_native() || plan().nodes[producer.node].expands_rows()) {
    checkpoints_.note_output(producer, bundle->bytes().size());
  }
  router_.route(OutputRouter::Producer::of(producer), port, BundleSlice(std::move(bundle)));
  for (;;) {
    // This thread spills if memory is short, and consumes the bundle if no idle thread would.
    const Task* nested = scheduler_.claim_spill(/*nested=*/true);
    if (nested == nullptr) nested = scheduler_.claim_inline_consumer(producer.node, port);
    if (nested == nullptr) break;
    const MutexUnlock unlock(job_.mutex);
    execute(*nested);
  }
  job_.wake_if_any_idle();
  return scheduler_.advise(producer, /*threads_are_idle=*/false);
}

void Engine::defer(TaskId task_id, BundleRef bundle, size_t side_input,
                   Timestamp window_max_timestamp) {
  {
    const MutexLock lock(job_.mutex);
    const Task& deferring = job_.running.at(task_id);
    StageNode* const stage = job_.nodes.at(deferring.node).stage;
    if (stage == nullptr) {
      throw std::invalid_argument("only stages without state can defer records");
    }
    if (bundle->rows().empty()) return;
    // The records go back to the node's own queue, so their input may not be acknowledged yet.
    job_.acks.note_deposit(/*producer=*/deferring.node, /*consumer=*/deferring.node,
                           deferring.epoch, *bundle);
    stage->defer(deferring, std::move(bundle), {side_input, window_max_timestamp});
    job_.progress.note_changed(deferring.node);
  }
  spill_while_memory_is_short();
}

void Engine::resume_later(TaskId task_id, Residual residual) {
  const MutexLock lock(job_.mutex);
  Task& splittable = job_.running.at(task_id);
  restrictions_of(splittable).residuals.push_back(residual_of(splittable, std::move(residual)));
}

void Engine::share(TaskId task_id, Residual residual) {
  const MutexLock lock(job_.mutex);
  Task& splittable = job_.running.at(task_id);
  const Residual shared = residual_of(splittable, std::move(residual));
  // The residual gets an unused task id as its ordering key, so it need not wait for any other
  // task.
  job_.nodes[splittable.node].split_reader->splits().add_residuals(
      {&shared, 1}, job_.running.new_id(), job_.host.now());
  job_.progress.note_changed(splittable.node);
  job_.wake_if_any_idle();
}

void Engine::complete(TaskId task_id, const Outcome& outcome) {
  // These are declared first so that their memory is freed after the lock is released. The open
  // values are the long sequences that the task was reading a page at a time.
  std::unique_ptr<Task> owned;
  StateAccess::OpenValues open_values;
  const MutexLock lock(job_.mutex);
  Task& done = job_.running.at(task_id);
  if (done.needs_finish()) {
    const MutexUnlock unlock(job_.mutex);
    run_native_part(done, [&](const TaskOutput& output) { done.finish(outcome, output); });
  }
  // Some consumers must get the output of a whole Beam bundle at once, so it has been withheld.
  router_.release_withheld(done);
  owned = scheduler_.remove(task_id);
  open_values = state_access_.take_open_values(task_id);
  done.retire(outcome, job_.host.now());
  if (!done.is_job_wide()) {
    job_.progress.note_changed(done.node);
    if (counts_as_work(done, plan().nodes[done.node])) ++job_.statuses[done.node].tasks_done;
  }
  if (const std::optional<NodeId> producer = done.fused_producer()) {
    job_.statuses[*producer].rows_out += outcome.fused_elements;
    job_.statuses[done.node].rows_in += outcome.fused_elements;
    job_.acks.note_output(*producer);
  }
  checkpoints_.note_completed(done);
  job_.clock.advance_test_stream(outcome.clock_advance);
  job_.advance_watermarks();
  job_.wake_if_any_idle();
}

ExchangeInputNode& Engine::exchange_input_at(NodeId id) {
  ExchangeInputNode* const node = job_.nodes.at(id).exchange_input;
  if (node == nullptr) throw std::invalid_argument("only an exchange input can be fed");
  return *node;
}

void Engine::feed(NodeId exchange_input, BundleRef bundle) {
  const MutexLock lock(job_.mutex);
  router_.route({exchange_input, exchange_input_at(exchange_input).watermark()}, /*port=*/0,
                BundleSlice(std::move(bundle)));
  job_.advance_watermarks();
}

void Engine::advance_exchange_input(NodeId exchange_input, Timestamp watermark) {
  const MutexLock lock(job_.mutex);
  exchange_input_at(exchange_input).raise_watermark(watermark);
  job_.progress.note_changed(exchange_input);
  job_.advance_watermarks();
}

void Engine::stop() {
  const MutexLock lock(job_.mutex);
  for (const NodeRoles& roles : job_.nodes) {
    if (roles.native_source != nullptr) roles.native_source->stop();
  }
  job_.end();
}

}  // namespace streambox
