#include "engine/engine.h"

#include <algorithm>

namespace streambox {
namespace {

Plan validated(Plan plan) {
  validate(plan);
  return plan;
}

}  // namespace

Engine::Engine(Plan plan, Host& host, MemoryTier& memory)
    : plan_(validated(std::move(plan))),
      host_(host),
      allocator_(memory, plan_.memory_budget_bytes),
      topology_(plan_),
      admission_(plan_, topology_, watermarks_, allocator_) {
  for (NodeId id = 0; id < plan_.nodes.size(); ++id) add_node(id);
  advance_watermarks();
}

void Engine::add_node(NodeId id) {
  const NodeSpec& node = plan_.nodes[id];
  if (const auto* source = std::get_if<SourceSpec>(&node.kind)) {
    nodes_.push_back(std::make_unique<SourceNode>(*source));
    sources_.emplace_back(id, static_cast<SourceNode*>(nodes_.back().get()));
    watermarks_.add_source();
    return;
  }
  if (const auto* stage = std::get_if<StageSpec>(&node.kind)) {
    std::vector<ViewNode*> views;
    views.reserve(stage->side_inputs.size());
    for (const SideInputSpec& side : stage->side_inputs) {
      views.push_back(static_cast<ViewNode*>(nodes_[side.view].get()));
    }
    nodes_.push_back(std::make_unique<StageNode>(*stage, views, plan_.threads));
  } else if (const auto* grouping = std::get_if<GroupingSpec>(&node.kind)) {
    nodes_.push_back(std::make_unique<GroupingNode>(allocator_, *grouping, plan_));
  } else {
    nodes_.push_back(std::make_unique<ViewNode>(std::get<ViewSpec>(node.kind)));
  }
  std::vector<NodeId> inputs;
  inputs.reserve(node.inputs.size());
  for (const OutputSpec& input : node.inputs) inputs.push_back(input.node);
  watermarks_.add_operator(std::move(inputs));
}

Engine::Next Engine::next() {
  for (;;) {
    const Next next = claim();
    if (next.task == nullptr || !next.task->is_native()) return next;
    execute(*next.task);
  }
}

// Work in flight comes before reading more, since it is what output waits for and it frees memory.
Engine::Next Engine::claim() {
  const Lock lock(mutex_);
  if (failure_) throw JobFailed(*failure_);
  if (over_) return {.over = true};
  const Instant now = host_.now();
  const Task* task = claim_operator_task();
  if (task == nullptr) task = claim_source_task(now);
  if (task != nullptr) {
    wake_if_any_idle();
    return {.task = task};
  }
  const Instant deadline = next_poll(now);
  if (running_.empty() && deadline == Instant::max()) fail(describe_stall());
  return {.deadline = deadline};
}

// The oldest epoch is what the next window's output waits for. Within it, the work furthest
// downstream is nearest to being output.
const Task* Engine::claim_operator_task() {
  std::optional<NodeId> best;
  Timestamp best_epoch = kMaxTimestamp;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (plan_.nodes[id].is<SourceSpec>()) continue;
    const std::optional<Timestamp> epoch = operator_at(id).next_epoch();
    if (epoch && *epoch <= best_epoch) {
      best = id;
      best_epoch = *epoch;
    }
  }
  if (!best) return nullptr;
  Task& task = start_task(*best, false);
  operator_at(*best).claim(task);
  return &task;
}

const Task* Engine::claim_source_task(Instant now) {
  const std::vector<Timestamp> limits = source_limits();
  std::optional<SourceNode::Candidate> best;
  size_t best_source = 0;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const auto candidate = sources_[i].second->candidate(now, limits[i]);
    if (candidate && (!best || *candidate < *best)) {
      best = candidate;
      best_source = i;
    }
  }
  if (!best) return nullptr;
  Task& task = start_task(sources_[best_source].first, false);
  sources_[best_source].second->claim(*best, task);
  return &task;
}

std::vector<Timestamp> Engine::source_limits() const {
  std::vector<Timestamp> limits(sources_.size(), kMaxTimestamp);
  if (admission_.admits_everything()) return limits;
  std::vector<SourceAdmission::Wait> waits;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    const auto* stage = std::get_if<StageSpec>(&plan_.nodes[id].kind);
    for (size_t side = 0; stage != nullptr && side < stage->side_inputs.size(); ++side) {
      if (static_cast<const StageNode&>(*nodes_[id]).awaits(side)) {
        waits.push_back({id, stage->side_inputs[side].view});
      }
    }
  }
  const bool any_caught_up = std::ranges::any_of(
      sources_, [](const auto& source) { return source.second->has_caught_up_split(); });
  for (size_t i = 0; i < sources_.size(); ++i) {
    limits[i] = admission_.limit(sources_[i].first, waits, any_caught_up);
  }
  return limits;
}

Instant Engine::next_poll(Instant now) const {
  Instant next = Instant::max();
  for (const auto& [id, source] : sources_) {
    next = std::min(next, source->next_poll(now).value_or(Instant::max()));
  }
  return next;
}

Task& Engine::start_task(NodeId node, bool nested) {
  const TaskId id = ++last_task_id_;
  if (!nested) ++busy_threads_;
  return running_[id] = {.id = id, .node = node, .started = host_.now(), .nested = nested};
}

void Engine::execute(const Task& native_task) {
  try {
    native_task.work([&](const Parcel& parcel) {
      const Lock lock(mutex_);
      deposit(native_task, 0, parcel);
      wake_if_any_idle();
    });
  } catch (const std::exception& error) {
    const Lock lock(mutex_);
    fail("step '" + plan_.nodes[native_task.node].name + "' failed: " + error.what());
  }
  complete(native_task.id, {});
}

Engine::Advice Engine::emit(TaskId task_id, uint32_t port, BundleRef bundle) {
  Lock lock(mutex_);
  const Task& task = running(task_id);
  deposit(task, port, Parcel(std::move(bundle)));
  while (const Task* ingest = claim_unattended_ingest(task, port)) {
    lock.unlock();
    execute(*ingest);
    lock.lock();
  }
  wake_if_any_idle();
  return advise(task);
}

void Engine::deposit(const Task& task, uint32_t port, const Parcel& parcel) {
  if (parcel.rows.empty()) return;
  for (const Topology::Edge& edge : topology_.consumers(task.node)) {
    if (edge.port != port) continue;
    operator_at(edge.consumer)
        .deposit(watermarks_.epoch_at(task.node, edge.consumer, task.epoch), parcel);
  }
}

const Task* Engine::claim_unattended_ingest(const Task& producer, uint32_t port) {
  const size_t idle_threads = plan_.threads - std::min(busy_threads_, plan_.threads);
  for (const Topology::Edge& edge : topology_.consumers(producer.node)) {
    if (edge.port != port || !plan_.nodes[edge.consumer].is<GroupingSpec>()) continue;
    auto& grouping = static_cast<GroupingNode&>(*nodes_[edge.consumer]);
    if (grouping.backlog() <= idle_threads) continue;
    Task& task = start_task(edge.consumer, true);
    grouping.claim_ingest(task);
    return &task;
  }
  return nullptr;
}

std::optional<NodeId> Engine::swamped_stage(NodeId producer) const {
  for (const Topology::Edge& edge : topology_.consumers(producer)) {
    if (plan_.nodes[edge.consumer].is<StageSpec>() &&
        operator_at(edge.consumer).backlog() > plan_.threads) {
      return edge.consumer;
    }
  }
  return std::nullopt;
}

Engine::Advice Engine::advise(const Task& task) const {
  if (over_) return Advice::kYield;
  if (swamped_stage(task.node)) return Advice::kHelpDownstream;
  if (task.kind != TaskKind::kReadSplit || admission_.admits_everything()) return Advice::kContinue;
  const auto source = std::ranges::find(sources_, task.node, [](const auto& s) { return s.first; });
  return source->second->watermark_of(task.split) > source_limits()[source - sources_.begin()]
             ? Advice::kYield
             : Advice::kContinue;
}

const Task* Engine::next_downstream(TaskId task_id) {
  const Lock lock(mutex_);
  const std::optional<NodeId> stage = swamped_stage(running(task_id).node);
  if (over_ || !stage) return nullptr;
  Task& task = start_task(*stage, true);
  operator_at(*stage).claim(task);
  return &task;
}

void Engine::defer(TaskId task_id, BundleRef bundle, size_t side_input,
                   Timestamp window_max_timestamp) {
  const Lock lock(mutex_);
  const Task& task = running(task_id);
  if (bundle->rows().empty()) return;
  stage_of(task).defer(task.epoch, std::move(bundle), side_input, window_max_timestamp);
}

std::shared_ptr<const PagedValues> Engine::side_input(TaskId task_id, size_t index,
                                                      const Window& window) {
  const Lock lock(mutex_);
  ViewNode& view = stage_of(running(task_id)).view(index);
  if (!view.is_readable(window.max_timestamp)) {
    throw std::invalid_argument("a side input was read in a window that is still open");
  }
  return view.store().values(window);
}

std::shared_ptr<const PagedValues> Engine::paged_group(TaskId task_id, size_t input) {
  const Lock lock(mutex_);
  std::shared_ptr<const PagedValues> paged = running(task_id).inputs.at(input).paged;
  if (!paged) throw std::invalid_argument("that input is not a paged group");
  return paged;
}

void Engine::complete(TaskId task_id, const Outcome& outcome) {
  // Declared first so that the task's bundles are freed after the lock is released.
  decltype(running_)::node_type finished;
  const Lock lock(mutex_);
  const Task& task = running(task_id);
  finished = running_.extract(task_id);
  if (!task.nested) --busy_threads_;
  nodes_[task.node]->retire(task, outcome, host_.now());
  advance_watermarks();
  wake_if_any_idle();
}

void Engine::advance_watermarks() {
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    watermarks_.update(id, nodes_[id]->advance(watermarks_.upstream(id)));
  }
  discard_unneeded_side_inputs();
  if (is_finished()) {
    over_ = true;
    host_.wake_all();
  }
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
    static_cast<ViewNode&>(*nodes_[id]).store().discard_windows_ending_before(needed_from);
  }
}

bool Engine::is_finished() const {
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (watermarks_.output(id) < kMaxTimestamp) return false;
  }
  return true;
}

// The thread that wakes does the same if it finds a task, so one call reaches as many as needed.
void Engine::wake_if_any_idle() {
  if (busy_threads_ < plan_.threads) host_.wake_one();
}

void Engine::stop() {
  const Lock lock(mutex_);
  over_ = true;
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

const Task& Engine::running(TaskId id) const {
  const auto found = running_.find(id);
  if (found == running_.end()) {
    throw std::invalid_argument("task " + std::to_string(id) + " is not running");
  }
  return found->second;
}

StageNode& Engine::stage_of(const Task& task) const {
  if (task.kind != TaskKind::kProcess) throw std::invalid_argument("only stages have side inputs");
  return static_cast<StageNode&>(*nodes_[task.node]);
}

uint64_t Engine::late_rows(NodeId node) const {
  const Lock lock(mutex_);
  return nodes_.at(node)->late_rows();
}

}  // namespace streambox
