#include "engine/job_state.h"

#include <algorithm>
#include <utility>

namespace streambox {
namespace {

Plan validated(Plan plan) {
  validate(plan);
  return plan;
}

std::unique_ptr<SpillArea> spill_area_for(const Plan& plan) {
  if (plan.spill_directory.empty()) return nullptr;
  const size_t spilling_nodes = std::ranges::count_if(plan.nodes, &NodeSpec::holds_data);
  return std::make_unique<SpillArea>(plan.spill_directory,
                                     plan.spill_policy.value_or(SpillPolicy::for_budget(
                                         plan.memory_budget_bytes, plan.threads, spilling_nodes)));
}

}  // namespace

JobState::JobState(Plan job_plan, Host& job_host, MemoryTier& dram, const MemoryNodes& memory_nodes)
    : plan(validated(std::move(job_plan))),
      host(job_host),
      machine(memory_nodes),
      allocator(dram, plan.memory_budget_bytes, machine, plan.hbm),
      spill(spill_area_for(plan)),
      topology(plan),
      native_times(host, plan.nodes.size()),
      nodes(make_nodes(plan, {allocator, spill.get(), host, log, propagated_processing_time})),
      ready(nodes),
      progress(plan, topology, nodes, ready, propagated_processing_time),
      clock(plan, host),
      memory_governor(plan, progress.watermarks(), machine, allocator),
      barrier(plan.restores),
      acks(plan, topology, nodes),
      statuses(plan.nodes.size()),
      running(plan.nodes.size()),
      policy_(plan, topology, nodes, progress.watermarks(), ready, running, allocator,
              memory_governor, barrier) {}

// The policy reads the queue of nodes that have a task ready, so that queue is updated first.
const SchedulingPolicy& JobState::policy() {
  ready.refresh();
  return policy_;
}

bool JobState::is_at_barrier() { return barrier.is_aligning() && policy().is_at_barrier(); }

// Processing time stands still at a snapshot's barrier, or timers that set timers could delay the
// snapshot for ever.
Timestamp JobState::processing_time() {
  if (!is_at_barrier()) clock.tick();
  return clock.time();
}

void JobState::advance_watermarks() {
  // No task is admitted while the nodes are being captured or restored, which is done outside the
  // lock.
  if (!barrier.admits_tasks()) return;
  progress.propagate(processing_time(), host.now());
  if (!is_finished() || barrier.phase != Barrier::Phase::kRunning) return;
  // A finished job takes one last checkpoint before it ends. That checkpoint needs no special
  // flags.
  if (plan.takes_checkpoints && !barrier.has_checkpointed_job_end) barrier.request(kNoFlags);
  if (!barrier.is_requested()) end();
}

bool JobState::is_finished() const { return progress.is_finished() && running.spills() == 0; }

void JobState::wake_if_any_idle() {
  if (running.busy_threads() < plan.threads) host.wake_one();
}

void JobState::end() {
  is_over = true;
  host.wake_all();
}

void JobState::fail(const std::string& message) {
  if (!failure) failure = message;
  end();
  throw JobFailed(*failure);
}

}  // namespace streambox
