#include "operators/stateful_shard.h"

#include <algorithm>

#include "record/bundle_writer.h"
#include "record/pane.h"

namespace streambox {
namespace {

constexpr size_t kPrefetchLead = 8;
// Their window states and rows are still in cache from being found when they are written.
constexpr size_t kWorkItemsKeptInCache = 256;
constexpr size_t kMaxDueWorkItems = 8192;
constexpr size_t kMaxSortedRows = 64 << 10;
// Larger state is read only if the user's code asks for it.
constexpr size_t kLargestInlinedVariableBytes = 1024;
constexpr size_t kMaxInlinedBytes = size_t{4} << 20;
// About what the open result of a query keeps, if the state is changed after it.
constexpr size_t kLazyQueryBytes = 2 * EntryRun::kPageBytes;
constexpr size_t kLargestWorkItemSlabBytes = size_t{256} << 10;

// A saved window state has a byte that means nothing in a snapshot, where it is 0, or 1 in older
// ones. A window state that is spilled keeps its tag there, with this added.
constexpr uint8_t kSpilledTag = 0x80;
static_assert(UnfiredPanes::kLastTag < kSpilledTag);

Timestamp sort_time(const KeyedRow& row) {
  return std::min(row.row->timestamp(), row.window_max_timestamp);
}

enum class Purpose : uint8_t { kRecords = 0, kEventTimer = 1, kProcessingTimer = 2, kExpiry = 3 };
// Added to a purpose.
constexpr uint8_t kCausedByDrain = 0x80;

enum class Mutation : uint8_t {
  kSelectWorkItem = 0,
  kAppend = 1,
  kReplace = 2,
  kErase = 3,
  kSetEventTimer = 4,
  kSetProcessingTimer = 5,
  kClearTimer = 6,
};

}  // namespace

void StatefulShard::Contents::save(std::string& out, PinnedChunks& pinned) const {
  state.save(out, pinned);
  timers.save(out);
  const bool saves_tag = unfired_since != UnfiredPanes::kNoTag && !pinned.is_for_snapshot();
  if (saves_tag) pinned.note_local_bytes();
  put_number(out, static_cast<uint8_t>(saves_tag ? kSpilledTag + unfired_since : 0));
  put_number(out, firings_since_review);
}

void StatefulShard::Contents::restore(ByteReader& in, PinnedChunks& pinned) {
  state.restore(in, pinned);
  timers.restore(in);
  if (const auto byte = in.number<uint8_t>(); byte > kSpilledTag) {
    unfired_since = static_cast<UnfiredPanes::Tag>(byte - kSpilledTag);
  }
  firings_since_review = in.number<uint8_t>();
}

class StatefulShard::WorkItemWriter {
 public:
  WorkItemWriter(StatefulShard& shard, size_t expected_rows)
      : shard_(shard),
        headers_(new_writer(expected_rows, work_items_.headers)),
        records_(new_writer(expected_rows, work_items_.records)) {}

  void add_records(WindowState& window_state, std::span<const KeyedRow> rows) {
    std::string_view pane = rows[0].span->pane;
    records_.continue_span(window_state.window(), pane);
    for (const KeyedRow& entry : rows) {
      // Equal panes are mostly at one address.
      if (entry.span->pane.data() != pane.data() || entry.span->pane.size() != pane.size()) {
        pane = entry.span->pane;
        records_.continue_span(window_state.window(), pane);
      }
      records_.append_copy(*entry.row);
    }
    start(Purpose::kRecords, false);
    put_number(header_, static_cast<uint32_t>(rows.size()));
    finish(window_state, rows[0].row->key());
  }

  void add_timer(WindowState& window_state, TimeDomain domain, bool is_caused_by_drain) {
    const auto [name, timer] = window_state.timers.take_earliest(domain);
    if (timer.holds_watermark() && window_state.unfired_since != UnfiredPanes::kNoTag) {
      shard_.fired_.push_back(&window_state);
    }
    start(domain == TimeDomain::kEvent ? Purpose::kEventTimer : Purpose::kProcessingTimer,
          is_caused_by_drain);
    put_sized(header_, name);
    put_number(header_, timer.time);
    put_number(header_, timer.hold);
    finish(window_state, window_state.key().bytes);
  }

  void add_expiry(WindowState& window_state, bool is_caused_by_drain) {
    start(Purpose::kExpiry, is_caused_by_drain);
    finish(window_state, window_state.key().bytes);
  }

  WorkItems take() {
    headers_.flush();
    records_.flush();
    return std::move(work_items_);
  }

 private:
  BundleWriter new_writer(size_t expected_rows, std::vector<BundleSlice>& bundle_slices) const {
    return {shard_.allocator_,
            std::min(4 * sizeof(Row) * (expected_rows + 4), kLargestWorkItemSlabBytes),
            [&bundle_slices](BundleRef bundle) { bundle_slices.emplace_back(std::move(bundle)); }};
  }

  void start(Purpose purpose, bool is_caused_by_drain) {
    header_.assign(1, static_cast<char>(static_cast<uint8_t>(purpose) |
                                        (is_caused_by_drain ? kCausedByDrain : 0)));
  }

  void finish(WindowState& window_state, std::string_view key) {
    window_state.state.write_small(
        header_, header_bytes_ < kMaxInlinedBytes ? kLargestInlinedVariableBytes : 0);
    header_bytes_ += header_.size();
    headers_.continue_span(window_state.window(), kNoPane);
    headers_.append(0, key, header_);
    shard_.visited_.push_back(&window_state);
  }

  StatefulShard& shard_;
  WorkItems work_items_;
  BundleWriter headers_;
  BundleWriter records_;
  std::string header_;
  size_t header_bytes_ = 0;
};

StatefulShard::WorkItems StatefulShard::begin(const Batch& batch, const JobState& job) {
  job_ = job;
  clocks_ = batch.clocks;
  if (!batch.row_ranges.empty()) {
    if (!rules_.sorts_by_time)
      return work_item_rows(window_states_.admit(batch.row_ranges, rules_.windowing));
    hold_for_sorting(batch.row_ranges);
    return {};
  }
  const std::vector<Batch::RowRange> sorted = release_sorted_rows();
  return sorted.empty() ? work_item_due() : work_item_rows(sorted);
}

StatefulShard::WorkItems StatefulShard::work_item_rows(
    std::span<const Batch::RowRange> row_ranges) {
  KeyRuns runs(allocator_, row_ranges, rules_.windowing);
  late_rows_ += runs.late_rows();
  events_ = runs.row_count();
  work_items_have_rows_ = true;
  loops_.count_records(events_);
  struct WorkItem {
    Timestamp window_end;
    WindowState* window_state;
    std::span<const KeyedRow> rows;
  };
  std::vector<WorkItem> work_items;
  WorkItemWriter out(*this, events_);
  const auto write_work_items = [&] {
    // With a window's work items together, the host decodes that window once for them all.
    if (!std::ranges::is_sorted(work_items, {}, &WorkItem::window_end)) {
      std::ranges::stable_sort(work_items, {}, &WorkItem::window_end);
    }
    for (size_t i = 0; i < work_items.size(); ++i) {
      if (i + kPrefetchLead < work_items.size()) {
        work_items[i + kPrefetchLead].window_state->state.prefetch_further();
      }
      WindowState& window_state = *work_items[i].window_state;
      if (window_state.unfired_since == UnfiredPanes::kNoTag && can_output_later(window_state))
        unsettle(window_state);
      out.add_records(window_state, work_items[i].rows);
    }
    work_items.clear();
  };
  for (size_t i = 0; i < runs.size(); ++i) {
    runs.prefetch_ahead(i, *window_states_);
    auto& key = window_states_->find_or_add(runs[i][0].key, runs[i][0].row->key());
    for_each_window(runs[i], rules_.windowing, [&](std::span<const KeyedRow> rows) {
      const auto [window_state, is_new] =
          window_states_->find_or_add(key, rows[0].window(rules_.windowing));
      if (is_new) unsettle(window_state);
      window_state.prefetch();
      work_items.push_back({rows[0].window_max_timestamp, &window_state, rows});
    });
    if (work_items.size() >= kWorkItemsKeptInCache) write_work_items();
  }
  write_work_items();
  return out.take();
}

StatefulShard::WorkItems StatefulShard::work_item_due() {
  const bool input_has_ended = clocks_.watermark > kEndOfGlobalWindow;
  window_states_.load_due(clocks_);
  const std::vector<WindowState*> due =
      window_states_->take_due(clocks_, std::min(kMaxDueWorkItems, window_states_.max_rows()));
  events_ = due.size();
  work_items_have_rows_ = false;
  WorkItemWriter out(*this, events_);
  for (size_t i = 0; i < due.size(); ++i) {
    prefetch_ahead(due, i);
    WindowState* const window_state = due[i];
    const Timestamp window_end = window_state->window().max_timestamp;
    window_state->is_closed = rules_.windowing.is_closed(window_end, clocks_.watermark);
    const bool is_closed_by_drain =
        window_state->is_closed && is_due_to_drain(rules_.windowing.expiry(window_end));
    const TimerSet& timers = window_state->timers;
    if (const Timestamp time = timers.earliest(TimeDomain::kEvent); time < clocks_.watermark) {
      // Only the global window has no end to stop a loop. A drain must end one there even if it
      // was the input's own end that set the loop off.
      const bool is_drained = is_due_to_drain(time) || job_.drained_at == kMaxTimestamp;
      if (is_drained && window_end >= kEndOfGlobalWindow)
        window_state->looping_domain = TimeDomain::kEvent;
      out.add_timer(*window_state, TimeDomain::kEvent, is_due_to_drain(time));
    } else if (timers.earliest(TimeDomain::kProcessing) < clocks_.processing_time ||
               ((input_has_ended || is_closed_by_drain) &&
                timers.has_any(TimeDomain::kProcessing))) {
      if (window_state->is_closed) window_state->looping_domain = TimeDomain::kProcessing;
      out.add_timer(*window_state, TimeDomain::kProcessing, is_closed_by_drain);
    } else if (rules_.reports_expiry) {
      window_state->has_expired = true;
      out.add_expiry(*window_state, is_closed_by_drain);
    } else {
      erase(*window_state);
      continue;
    }
    unsettle(*window_state);
  }
  return out.take();
}

bool StatefulShard::is_due_to_drain(Timestamp time) const {
  return job_.drained_at && time >= *job_.drained_at;
}

// A row is released once no earlier one can be accepted, which is when a window that ended at its
// time would close.
void StatefulShard::hold_for_sorting(std::span<const Batch::RowRange> row_ranges) {
  for (const Batch::RowRange& row_range : row_ranges) {
    for (const KeyedRow& row : row_range.rows) {
      if (rules_.windowing.is_closed(sort_time(row), row_range.epoch)) {
        ++late_rows_;
      } else {
        unsorted_.add(sort_time(row), row);
      }
    }
  }
}

std::vector<Batch::RowRange> StatefulShard::release_sorted_rows() {
  const auto is_due = [this](Timestamp time) {
    return rules_.windowing.is_closed(time, clocks_.watermark);
  };
  const std::vector<Batch::RowRange> due = unsorted_.take(
      is_due, std::min(kMaxSortedRows, window_states_.max_rows()), window_states_.task_bytes());
  std::vector<Batch::RowRange> admitted = window_states_.admit(due, rules_.windowing);
  hold_for_sorting(window_states_.take_leftovers());
  return admitted;
}

void StatefulShard::take_back(const WorkItems& work_items, size_t count) {
  if (!work_items_have_rows_) {
    size_t work_item = visited_.size() - std::min(count, visited_.size());
    const std::set<WindowState*> unmade(visited_.begin() + static_cast<ptrdiff_t>(work_item),
                                        visited_.end());
    std::erase_if(fired_, [&](WindowState* window_state) { return unmade.contains(window_state); });
    for (const BundleSlice& headers : last_rows(work_items.headers, count)) {
      for (const Row& header : headers.rows)
        take_back_timer(*visited_[work_item++], header.value());
    }
    return;
  }
  std::vector<Batch::RowRange> row_ranges;
  for (const BundleSlice& records : last_rows(work_items.records, count)) {
    row_ranges.push_back(
        all_rows_of(allocator_, records, rules_.sorts_by_time ? kMinTimestamp : clocks_.watermark));
    events_ -= records.rows.size();
  }
  if (rules_.sorts_by_time) return hold_for_sorting(row_ranges);
  window_states_.give_back(row_ranges);
}

void StatefulShard::take_back_timer(WindowState& window_state, std::string_view work_item) {
  ByteReader in(work_item);
  const auto purpose = static_cast<Purpose>(in.number<uint8_t>() & ~kCausedByDrain);
  window_state.has_expired = false;
  window_state.looping_domain.reset();
  if (purpose == Purpose::kExpiry) return;
  const std::string_view name = in.sized();
  window_state.timers.set(
      name, {purpose == Purpose::kEventTimer ? TimeDomain::kEvent : TimeDomain::kProcessing,
             in.number<Timestamp>(), in.number<Timestamp>()});
}

void StatefulShard::end() {
  note_flushes();
  for (size_t i = 0; i < unsettled_.size(); ++i) {
    prefetch_ahead(unsettled_, i);
    WindowState* const window_state = unsettled_[i];
    window_state->is_unsettled = false;
    const bool waits_for_clock = window_state->looping_domain &&
                                 review_loop(*window_state) == TimerLoops::Verdict::kFireOnTime;
    const TimerSet& timers = window_state->timers;
    const bool is_spent =
        timers.empty() && (window_state->is_closed || window_state->state.empty());
    if (window_state->has_expired || (is_spent && !rules_.reports_expiry)) {
      erase(*window_state);
      continue;
    }
    update_unfired(*window_state);
    const Timestamp window_end = window_state->window().max_timestamp;
    // A window that waits has closed already, so only a hold keeps the job from finishing.
    const Timestamp expiry = waits_for_clock ? kMaxTimestamp : rules_.windowing.expiry(window_end);
    const bool holds_window = waits_for_clock || rules_.reports_expiry;
    const Timestamp window_hold =
        rules_.expiry_may_be_late && !waits_for_clock ? expiry : window_end;
    window_states_->schedule(*window_state,
                             {std::min(timers.earliest(TimeDomain::kEvent), expiry),
                              timers.earliest(TimeDomain::kProcessing),
                              std::min(timers.hold(), holds_window ? window_hold : kMaxTimestamp)});
  }
  unsettled_.clear();
  set_by_loops_.clear();
  visited_.clear();
  window_states_.end_task(std::exchange(events_, 0),
                          std::exchange(lazy_queries_, 0) * kLazyQueryBytes);
}

bool StatefulShard::can_output_later(const WindowState& window_state) const {
  return rules_.reports_expiry || window_state.timers.holds_watermark();
}

bool StatefulShard::has_collected_values(const WindowState& window_state) const {
  return std::ranges::any_of(rules_.collections, [&](uint32_t number) {
    const std::string variable{static_cast<char>(number >> 8), static_cast<char>(number)};
    return window_state.state.count_bytes(variable, 1) > 0;
  });
}

void StatefulShard::note_flushes() {
  for (WindowState* const window_state : fired_) {
    if (!has_collected_values(*window_state)) unfired_.note_fired(window_state->unfired_since);
  }
  fired_.clear();
  for (const auto& [window_state, variable, bytes] : cleared_) {
    if (window_state->state.count_bytes(variable, bytes) < bytes)
      unfired_.note_fired(window_state->unfired_since);
  }
  cleared_.clear();
}

void StatefulShard::update_unfired(WindowState& window_state) {
  if (window_state.state.empty() || !can_output_later(window_state)) {
    unfired_.note_fired(window_state.unfired_since);
  } else if (work_items_have_rows_) {
    unfired_.note_rows(window_state.unfired_since);
  }
}

void StatefulShard::prefetch_ahead(std::span<WindowState* const> window_states, size_t current) {
  if (current + 2 * kPrefetchLead >= window_states.size()) return;
  prefetch_object(window_states[current + 2 * kPrefetchLead]);
  const WindowState& soon = *window_states[current + kPrefetchLead];
  soon.prefetch();
  prefetch_object(&soon.window());
  prefetch_object(&soon.key());
  const WindowState& sooner = *window_states[current + kPrefetchLead / 2];
  sooner.state.prefetch_further();
  sooner.prefetch_neighbour();
}

void StatefulShard::unsettle(WindowState& window_state) {
  if (!std::exchange(window_state.is_unsettled, true)) unsettled_.push_back(&window_state);
}

void StatefulShard::erase(WindowState& window_state) {
  unfired_.note_fired(window_state.unfired_since);
  dropped_timers_.expired += window_state.timers.size();
  if (!loops_.empty()) loops_.forget(loop_id(window_state));
  auto& key = window_state.key();
  window_states_->erase(window_state);
  window_states_->erase_if_empty(key);
}

void StatefulShard::mutate(std::string_view mutations) {
  ByteReader in(mutations);
  WindowState* window_state = nullptr;
  while (!in.at_end()) {
    const auto mutation = in.number<Mutation>();
    if (mutation == Mutation::kSelectWorkItem) {
      const auto work_item = in.number<uint32_t>();
      window_state = &visited(work_item);
      // WorkItems are mostly changed in order.
      if (work_item + 2 * kPrefetchLead < visited_.size()) {
        prefetch_object(visited_[work_item + 2 * kPrefetchLead]);
        visited_[work_item + kPrefetchLead]->state.prefetch();
        visited_[work_item + kPrefetchLead / 2]->state.prefetch_further();
      }
      continue;
    }
    if (window_state == nullptr) throw std::invalid_argument("a mutation is of no visit");
    const std::string_view name = in.sized();
    if (mutation == Mutation::kAppend) {
      window_state->state.append(name, in.sized());
    } else if (mutation == Mutation::kReplace) {
      window_state->state.replace(name, in.sized());
    } else if (mutation == Mutation::kErase) {
      erase_state(*window_state, {name, in.sized()});
    } else if (mutation == Mutation::kClearTimer) {
      clear_timer(*window_state, name);
    } else if (mutation == Mutation::kSetEventTimer || mutation == Mutation::kSetProcessingTimer) {
      const Timer timer{
          mutation == Mutation::kSetEventTimer ? TimeDomain::kEvent : TimeDomain::kProcessing,
          in.number<Timestamp>(), in.number<Timestamp>()};
      set_timer(*window_state, name, timer);
    } else {
      throw std::invalid_argument("a mutation is of no known kind");
    }
  }
  window_states_.shed_if_outgrown(visited_);
}

void StatefulShard::erase_state(WindowState& window_state, UserState::Range range) {
  const bool is_whole_variable = range.first.size() == UserState::kVariableBytes &&
                                 range.limit.size() == UserState::kVariableBytes;
  if (work_items_have_rows_ && is_whole_variable && unfired_.is_older(window_state.unfired_since)) {
    const size_t bytes = window_state.state.count_bytes(range.first);
    if (window_state.state.count_bytes({}, 2 * bytes) < 2 * bytes) {
      cleared_.push_back({&window_state, std::string(range.first), bytes});
    }
  }
  window_state.state.erase(range, area_);
  unsettle(window_state);
}

void StatefulShard::set_timer(WindowState& window_state, std::string_view name, Timer timer) {
  if (!window_state.timers.set(name, timer)) return;
  if (window_state.looping_domain) set_by_loops_[&window_state].emplace(name);
  unsettle(window_state);
}

void StatefulShard::clear_timer(WindowState& window_state, std::string_view name) {
  window_state.timers.clear(name);
  if (window_state.looping_domain) set_by_loops_[&window_state].erase(std::string(name));
  unsettle(window_state);
}

// Only what this firing has set is dropped. The window state's other timers may yet work off a
// backlog.
TimerLoops::Verdict StatefulShard::review_loop(WindowState& window_state) {
  using enum TimerLoops::Verdict;
  const TimeDomain domain = std::exchange(window_state.looping_domain, std::nullopt).value();
  const auto set = set_by_loops_.find(&window_state);
  if (set == set_by_loops_.end() || set->second.empty()) return kFireAtOnce;
  if (++window_state.firings_since_review < TimerLoops::kFiringsPerReview) return kFireAtOnce;
  TimerLoops::Firing firing{.domain = domain,
                            .next_time = window_state.timers.earliest(TimeDomain::kProcessing),
                            .now = job_.now};
  for (const std::string& name : set->second) firing.names_set += name;
  if (!job_.has_test_stream) firing.processing_time = clocks_.processing_time;
  const TimerLoops::Verdict verdict =
      loops_.review(loop_id(window_state), window_state.state, firing);
  window_state.firings_since_review = verdict == kFireAtOnce ? 0 : TimerLoops::kFiringsPerReview;
  if (verdict == kDrop) {
    for (const std::string& name : set->second) window_state.timers.clear(name);
    dropped_timers_.looping += set->second.size();
  }
  return verdict;
}

// A window state's address changes when it is spilled.
std::string StatefulShard::loop_id(const WindowState& window_state) {
  std::string id;
  window_state.window().save(id);
  return id.append(window_state.key().bytes);
}

std::shared_ptr<const PagedValues> StatefulShard::query(uint32_t work_item, UserState::Range range,
                                                        UserState::Detail detail) {
  UserState& state = visited(work_item).state;
  std::shared_ptr<const PagedValues> result = state.query(range, detail, area_);
  if (state.has_runs() && !range.is_point() && detail != UserState::Detail::kFirstAddress) {
    ++lazy_queries_;
  }
  return result;
}

StatefulShard::WindowState& StatefulShard::visited(uint32_t work_item) const {
  if (work_item >= visited_.size()) throw std::invalid_argument("the task has no such visit");
  return *visited_[work_item];
}

std::string_view StatefulShard::holding_timer() const {
  const WindowState* const window_state = window_states_->window_state_with_earliest_hold();
  if (window_state == nullptr || window_state->timers.hold() != next_timers().hold) return {};
  return window_state->timers.name_of_hold();
}

NextTimers StatefulShard::next_timers() const {
  NextTimers next_timers = window_states_.next_timers();
  if (!unsorted_.empty()) {
    const Timestamp earliest = unsorted_.earliest();
    next_timers.event_time = std::min(next_timers.event_time, rules_.windowing.expiry(earliest));
    next_timers.hold = std::min({next_timers.hold, next_timers.event_time, earliest});
  }
  return next_timers;
}

}  // namespace streambox
