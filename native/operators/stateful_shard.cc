#include "operators/stateful_shard.h"

#include <algorithm>

#include "record/bundle_writer.h"
#include "record/pane.h"

namespace streambox {
namespace {

constexpr size_t kPrefetchLead = 8;
// Their cells and rows are still in cache from being found when they are written.
constexpr size_t kVisitsKeptInCache = 256;
constexpr size_t kMostDueVisits = 8192;
constexpr size_t kMostSortedRows = 64 << 10;
// Larger state is read only if the user's code asks for it.
constexpr size_t kLargestInlinedVariableBytes = 1024;
constexpr size_t kMostInlinedBytes = size_t{4} << 20;
// About what the open result of a query keeps, if the state is changed after it.
constexpr size_t kLazyQueryBytes = 2 * EntryRun::kPageBytes;
constexpr size_t kLargestVisitSlabBytes = size_t{256} << 10;

// A saved cell has a byte that means nothing in a snapshot, where it is 0, or 1 in older ones. A
// cell that is spilled keeps its tag there, with this added.
constexpr uint8_t kSpilledTag = 0x80;
static_assert(UnfiredPanes::kLastTag < kSpilledTag);

Timestamp sort_time(const KeyedRow& row) {
  return std::min(row.row->timestamp(), row.window_max_timestamp);
}

enum class Purpose : uint8_t { kRecords = 0, kEventTimer = 1, kProcessingTimer = 2, kExpiry = 3 };
// Added to a purpose.
constexpr uint8_t kCausedByDrain = 0x80;

enum class Mutation : uint8_t {
  kSelectVisit = 0,
  kAppend = 1,
  kReplace = 2,
  kErase = 3,
  kSetEventTimer = 4,
  kSetProcessingTimer = 5,
  kClearTimer = 6,
};

}  // namespace

void StatefulShard::Contents::save(std::string& out, ParkedChunks& parked) const {
  state.save(out, parked);
  timers.save(out);
  const bool saves_tag = unfired_since != UnfiredPanes::kNoTag && !parked.is_for_snapshot();
  if (saves_tag) parked.note_local_bytes();
  put_number(out, static_cast<uint8_t>(saves_tag ? kSpilledTag + unfired_since : 0));
  put_number(out, firings_since_review);
}

void StatefulShard::Contents::restore(ByteReader& in, ParkedChunks& parked) {
  state.restore(in, parked);
  timers.restore(in);
  if (const auto byte = in.number<uint8_t>(); byte > kSpilledTag) {
    unfired_since = static_cast<UnfiredPanes::Tag>(byte - kSpilledTag);
  }
  firings_since_review = in.number<uint8_t>();
}

class StatefulShard::VisitWriter {
 public:
  VisitWriter(StatefulShard& shard, size_t expected_rows)
      : shard_(shard),
        headers_(new_writer(expected_rows, visits_.headers)),
        records_(new_writer(expected_rows, visits_.records)) {}

  void add_records(Cell& cell, std::span<const KeyedRow> rows) {
    std::string_view pane = rows[0].span->pane;
    records_.continue_span(cell.window(), pane);
    for (const KeyedRow& entry : rows) {
      // Equal panes are mostly at one address.
      if (entry.span->pane.data() != pane.data() || entry.span->pane.size() != pane.size()) {
        pane = entry.span->pane;
        records_.continue_span(cell.window(), pane);
      }
      records_.append_copy(*entry.row);
    }
    start(Purpose::kRecords, false);
    put_number(header_, static_cast<uint32_t>(rows.size()));
    finish(cell, rows[0].row->key());
  }

  void add_timer(Cell& cell, TimeDomain domain, bool is_caused_by_drain) {
    const auto [name, timer] = cell.timers.take_earliest(domain);
    if (timer.holds_watermark() && cell.unfired_since != UnfiredPanes::kNoTag) {
      shard_.fired_.push_back(&cell);
    }
    start(domain == TimeDomain::kEvent ? Purpose::kEventTimer : Purpose::kProcessingTimer,
          is_caused_by_drain);
    put_sized(header_, name);
    put_number(header_, timer.time);
    put_number(header_, timer.hold);
    finish(cell, cell.key().bytes);
  }

  void add_expiry(Cell& cell, bool is_caused_by_drain) {
    start(Purpose::kExpiry, is_caused_by_drain);
    finish(cell, cell.key().bytes);
  }

  Visits take() {
    headers_.flush();
    records_.flush();
    return std::move(visits_);
  }

 private:
  BundleWriter new_writer(size_t expected_rows, std::vector<Parcel>& parcels) const {
    return {shard_.allocator_,
            std::min(4 * sizeof(Row) * (expected_rows + 4), kLargestVisitSlabBytes),
            [&parcels](BundleRef bundle) { parcels.emplace_back(std::move(bundle)); }};
  }

  void start(Purpose purpose, bool is_caused_by_drain) {
    header_.assign(1, static_cast<char>(static_cast<uint8_t>(purpose) |
                                        (is_caused_by_drain ? kCausedByDrain : 0)));
  }

  void finish(Cell& cell, std::string_view key) {
    cell.state.write_small(header_,
                           header_bytes_ < kMostInlinedBytes ? kLargestInlinedVariableBytes : 0);
    header_bytes_ += header_.size();
    headers_.continue_span(cell.window(), kNoPane);
    headers_.append(0, key, header_);
    shard_.visited_.push_back(&cell);
  }

  StatefulShard& shard_;
  Visits visits_;
  BundleWriter headers_;
  BundleWriter records_;
  std::string header_;
  size_t header_bytes_ = 0;
};

StatefulShard::Visits StatefulShard::begin(const Batch& batch, const JobState& job) {
  job_ = job;
  clocks_ = batch.clocks;
  if (!batch.pieces.empty()) {
    if (!rules_.sorts_by_time) return visit_rows(cells_.admit(batch.pieces, rules_.windowing));
    hold_for_sorting(batch.pieces);
    return {};
  }
  const std::vector<Batch::Piece> sorted = release_sorted_rows();
  return sorted.empty() ? visit_due() : visit_rows(sorted);
}

StatefulShard::Visits StatefulShard::visit_rows(std::span<const Batch::Piece> pieces) {
  KeyRuns runs(allocator_, pieces, rules_.windowing);
  late_rows_ += runs.late_rows();
  events_ = runs.row_count();
  visits_have_rows_ = true;
  loops_.count_records(events_);
  struct Visit {
    Timestamp window_end;
    Cell* cell;
    std::span<const KeyedRow> rows;
  };
  std::vector<Visit> visits;
  VisitWriter out(*this, events_);
  const auto write_visits = [&] {
    // With a window's visits together, the host decodes that window once for them all.
    if (!std::ranges::is_sorted(visits, {}, &Visit::window_end)) {
      std::ranges::stable_sort(visits, {}, &Visit::window_end);
    }
    for (size_t i = 0; i < visits.size(); ++i) {
      if (i + kPrefetchLead < visits.size()) {
        visits[i + kPrefetchLead].cell->state.prefetch_further();
      }
      Cell& cell = *visits[i].cell;
      if (cell.unfired_since == UnfiredPanes::kNoTag && can_output_later(cell)) unsettle(cell);
      out.add_records(cell, visits[i].rows);
    }
    visits.clear();
  };
  for (size_t i = 0; i < runs.size(); ++i) {
    runs.prefetch_ahead(i, *cells_);
    auto& key = cells_->find_or_add(runs[i][0].key, runs[i][0].row->key());
    for_each_window(runs[i], rules_.windowing, [&](std::span<const KeyedRow> rows) {
      const auto [cell, is_new] = cells_->find_or_add(key, rows[0].window(rules_.windowing));
      if (is_new) unsettle(cell);
      cell.prefetch();
      visits.push_back({rows[0].window_max_timestamp, &cell, rows});
    });
    if (visits.size() >= kVisitsKeptInCache) write_visits();
  }
  write_visits();
  return out.take();
}

StatefulShard::Visits StatefulShard::visit_due() {
  const bool input_has_ended = clocks_.watermark > kEndOfGlobalWindow;
  cells_.load_due(clocks_);
  const std::vector<Cell*> due =
      cells_->take_due(clocks_, std::min(kMostDueVisits, cells_.most_rows()));
  events_ = due.size();
  visits_have_rows_ = false;
  VisitWriter out(*this, events_);
  for (size_t i = 0; i < due.size(); ++i) {
    prefetch_ahead(due, i);
    Cell* const cell = due[i];
    const Timestamp window_end = cell->window().max_timestamp;
    cell->is_closed = rules_.windowing.is_closed(window_end, clocks_.watermark);
    const bool is_closed_by_drain =
        cell->is_closed && is_due_to_drain(rules_.windowing.expiry(window_end));
    const TimerSet& timers = cell->timers;
    if (const Timestamp time = timers.earliest(TimeDomain::kEvent); time < clocks_.watermark) {
      // Only the global window has no end to stop a loop. A drain must end one there even if it
      // was the input's own end that set the loop off.
      const bool is_drained = is_due_to_drain(time) || job_.drained_at == kMaxTimestamp;
      if (is_drained && window_end >= kEndOfGlobalWindow) cell->looping_domain = TimeDomain::kEvent;
      out.add_timer(*cell, TimeDomain::kEvent, is_due_to_drain(time));
    } else if (timers.earliest(TimeDomain::kProcessing) < clocks_.processing_time ||
               ((input_has_ended || is_closed_by_drain) &&
                timers.has_any(TimeDomain::kProcessing))) {
      if (cell->is_closed) cell->looping_domain = TimeDomain::kProcessing;
      out.add_timer(*cell, TimeDomain::kProcessing, is_closed_by_drain);
    } else if (rules_.reports_expiry) {
      cell->has_expired = true;
      out.add_expiry(*cell, is_closed_by_drain);
    } else {
      erase(*cell);
      continue;
    }
    unsettle(*cell);
  }
  return out.take();
}

bool StatefulShard::is_due_to_drain(Timestamp time) const {
  return job_.drained_at && time >= *job_.drained_at;
}

// A row is released once no earlier one can be accepted, which is when a window that ended at its
// time would close.
void StatefulShard::hold_for_sorting(std::span<const Batch::Piece> pieces) {
  for (const Batch::Piece& piece : pieces) {
    for (const KeyedRow& row : piece.rows) {
      if (rules_.windowing.is_closed(sort_time(row), piece.epoch)) {
        ++late_rows_;
      } else {
        unsorted_.add(sort_time(row), row);
      }
    }
  }
}

std::vector<Batch::Piece> StatefulShard::release_sorted_rows() {
  const auto is_due = [this](Timestamp time) {
    return rules_.windowing.is_closed(time, clocks_.watermark);
  };
  const std::vector<Batch::Piece> due =
      unsorted_.take(is_due, std::min(kMostSortedRows, cells_.most_rows()), cells_.task_bytes());
  std::vector<Batch::Piece> admitted = cells_.admit(due, rules_.windowing);
  hold_for_sorting(cells_.take_leftovers());
  return admitted;
}

void StatefulShard::take_back(const Visits& visits, size_t count) {
  if (!visits_have_rows_) {
    size_t visit = visited_.size() - std::min(count, visited_.size());
    const std::set<Cell*> unmade(visited_.begin() + static_cast<ptrdiff_t>(visit), visited_.end());
    std::erase_if(fired_, [&](Cell* cell) { return unmade.contains(cell); });
    for (const Parcel& headers : last_rows(visits.headers, count)) {
      for (const Row& header : headers.rows) take_back_timer(*visited_[visit++], header.value());
    }
    return;
  }
  std::vector<Batch::Piece> pieces;
  for (const Parcel& records : last_rows(visits.records, count)) {
    pieces.push_back(
        whole_piece(allocator_, records, rules_.sorts_by_time ? kMinTimestamp : clocks_.watermark));
    events_ -= records.rows.size();
  }
  if (rules_.sorts_by_time) return hold_for_sorting(pieces);
  cells_.give_back(pieces);
}

void StatefulShard::take_back_timer(Cell& cell, std::string_view visit) {
  ByteReader in(visit);
  const auto purpose = static_cast<Purpose>(in.number<uint8_t>() & ~kCausedByDrain);
  cell.has_expired = false;
  cell.looping_domain.reset();
  if (purpose == Purpose::kExpiry) return;
  const std::string_view name = in.sized();
  cell.timers.set(name,
                  {purpose == Purpose::kEventTimer ? TimeDomain::kEvent : TimeDomain::kProcessing,
                   in.number<Timestamp>(), in.number<Timestamp>()});
}

void StatefulShard::end() {
  note_flushes();
  for (size_t i = 0; i < unsettled_.size(); ++i) {
    prefetch_ahead(unsettled_, i);
    Cell* const cell = unsettled_[i];
    cell->is_unsettled = false;
    const bool waits_for_clock =
        cell->looping_domain && review_loop(*cell) == TimerLoops::Verdict::kFireOnTime;
    const TimerSet& timers = cell->timers;
    const bool is_spent = timers.empty() && (cell->is_closed || cell->state.empty());
    if (cell->has_expired || (is_spent && !rules_.reports_expiry)) {
      erase(*cell);
      continue;
    }
    update_unfired(*cell);
    const Timestamp window_end = cell->window().max_timestamp;
    // A window that waits has closed already, so only a hold keeps the job from finishing.
    const Timestamp expiry = waits_for_clock ? kMaxTimestamp : rules_.windowing.expiry(window_end);
    const bool holds_window = waits_for_clock || rules_.reports_expiry;
    const Timestamp window_hold =
        rules_.expiry_may_be_late && !waits_for_clock ? expiry : window_end;
    cells_->schedule(*cell, {std::min(timers.earliest(TimeDomain::kEvent), expiry),
                             timers.earliest(TimeDomain::kProcessing),
                             std::min(timers.hold(), holds_window ? window_hold : kMaxTimestamp)});
  }
  unsettled_.clear();
  set_by_loops_.clear();
  visited_.clear();
  cells_.end_task(std::exchange(events_, 0), std::exchange(lazy_queries_, 0) * kLazyQueryBytes);
}

bool StatefulShard::can_output_later(const Cell& cell) const {
  return rules_.reports_expiry || cell.timers.holds_watermark();
}

bool StatefulShard::has_collected_values(const Cell& cell) const {
  return std::ranges::any_of(rules_.collections, [&](uint32_t number) {
    const std::string variable{static_cast<char>(number >> 8), static_cast<char>(number)};
    return cell.state.count_bytes(variable, 1) > 0;
  });
}

void StatefulShard::note_flushes() {
  for (Cell* const cell : fired_) {
    if (!has_collected_values(*cell)) unfired_.note_fired(cell->unfired_since);
  }
  fired_.clear();
  for (const auto& [cell, variable, bytes] : cleared_) {
    if (cell->state.count_bytes(variable, bytes) < bytes) unfired_.note_fired(cell->unfired_since);
  }
  cleared_.clear();
}

void StatefulShard::update_unfired(Cell& cell) {
  if (cell.state.empty() || !can_output_later(cell)) {
    unfired_.note_fired(cell.unfired_since);
  } else if (visits_have_rows_) {
    unfired_.note_rows(cell.unfired_since);
  }
}

void StatefulShard::prefetch_ahead(std::span<Cell* const> cells, size_t current) {
  if (current + 2 * kPrefetchLead >= cells.size()) return;
  prefetch_object(cells[current + 2 * kPrefetchLead]);
  const Cell& soon = *cells[current + kPrefetchLead];
  soon.prefetch();
  prefetch_object(&soon.window());
  prefetch_object(&soon.key());
  const Cell& sooner = *cells[current + kPrefetchLead / 2];
  sooner.state.prefetch_further();
  sooner.prefetch_neighbour();
}

void StatefulShard::unsettle(Cell& cell) {
  if (!std::exchange(cell.is_unsettled, true)) unsettled_.push_back(&cell);
}

void StatefulShard::erase(Cell& cell) {
  unfired_.note_fired(cell.unfired_since);
  dropped_timers_.expired += cell.timers.size();
  if (!loops_.empty()) loops_.forget(loop_id(cell));
  auto& key = cell.key();
  cells_->erase(cell);
  cells_->erase_if_empty(key);
}

void StatefulShard::mutate(std::string_view mutations) {
  ByteReader in(mutations);
  Cell* cell = nullptr;
  while (!in.at_end()) {
    const auto mutation = in.number<Mutation>();
    if (mutation == Mutation::kSelectVisit) {
      const auto visit = in.number<uint32_t>();
      cell = &visited(visit);
      // Visits are mostly changed in order.
      if (visit + 2 * kPrefetchLead < visited_.size()) {
        prefetch_object(visited_[visit + 2 * kPrefetchLead]);
        visited_[visit + kPrefetchLead]->state.prefetch();
        visited_[visit + kPrefetchLead / 2]->state.prefetch_further();
      }
      continue;
    }
    if (cell == nullptr) throw std::invalid_argument("a mutation is of no visit");
    const std::string_view name = in.sized();
    if (mutation == Mutation::kAppend) {
      cell->state.append(name, in.sized());
    } else if (mutation == Mutation::kReplace) {
      cell->state.replace(name, in.sized());
    } else if (mutation == Mutation::kErase) {
      erase_state(*cell, {name, in.sized()});
    } else if (mutation == Mutation::kClearTimer) {
      clear_timer(*cell, name);
    } else if (mutation == Mutation::kSetEventTimer || mutation == Mutation::kSetProcessingTimer) {
      const Timer timer{
          mutation == Mutation::kSetEventTimer ? TimeDomain::kEvent : TimeDomain::kProcessing,
          in.number<Timestamp>(), in.number<Timestamp>()};
      set_timer(*cell, name, timer);
    } else {
      throw std::invalid_argument("a mutation is of no known kind");
    }
  }
  cells_.shed_if_outgrown(visited_);
}

void StatefulShard::erase_state(Cell& cell, UserState::Range range) {
  const bool is_whole_variable = range.first.size() == UserState::kVariableBytes &&
                                 range.limit.size() == UserState::kVariableBytes;
  if (visits_have_rows_ && is_whole_variable && unfired_.is_older(cell.unfired_since)) {
    const size_t bytes = cell.state.count_bytes(range.first);
    if (cell.state.count_bytes({}, 2 * bytes) < 2 * bytes) {
      cleared_.push_back({&cell, std::string(range.first), bytes});
    }
  }
  cell.state.erase(range, area_);
  unsettle(cell);
}

void StatefulShard::set_timer(Cell& cell, std::string_view name, Timer timer) {
  if (!cell.timers.set(name, timer)) return;
  if (cell.looping_domain) set_by_loops_[&cell].emplace(name);
  unsettle(cell);
}

void StatefulShard::clear_timer(Cell& cell, std::string_view name) {
  cell.timers.clear(name);
  if (cell.looping_domain) set_by_loops_[&cell].erase(std::string(name));
  unsettle(cell);
}

// Only what this firing has set is dropped. The cell's other timers may yet work off a backlog.
TimerLoops::Verdict StatefulShard::review_loop(Cell& cell) {
  using enum TimerLoops::Verdict;
  const TimeDomain domain = std::exchange(cell.looping_domain, std::nullopt).value();
  const auto set = set_by_loops_.find(&cell);
  if (set == set_by_loops_.end() || set->second.empty()) return kFireAtOnce;
  if (++cell.firings_since_review < TimerLoops::kFiringsPerReview) return kFireAtOnce;
  TimerLoops::Firing firing{.domain = domain,
                            .next_time = cell.timers.earliest(TimeDomain::kProcessing),
                            .now = job_.now};
  for (const std::string& name : set->second) firing.names_set += name;
  if (!job_.is_scripted) firing.processing_time = clocks_.processing_time;
  const TimerLoops::Verdict verdict = loops_.review(loop_id(cell), cell.state, firing);
  cell.firings_since_review = verdict == kFireAtOnce ? 0 : TimerLoops::kFiringsPerReview;
  if (verdict == kDrop) {
    for (const std::string& name : set->second) cell.timers.clear(name);
    dropped_timers_.looping += set->second.size();
  }
  return verdict;
}

// A cell's address changes when it is spilled.
std::string StatefulShard::loop_id(const Cell& cell) {
  std::string id;
  cell.window().save(id);
  return id.append(cell.key().bytes);
}

std::shared_ptr<const PagedValues> StatefulShard::query(uint32_t visit, UserState::Range range,
                                                        UserState::Detail detail) {
  UserState& state = visited(visit).state;
  std::shared_ptr<const PagedValues> result = state.query(range, detail, area_);
  if (state.has_runs() && !range.is_point() && detail != UserState::Detail::kFirstAddress) {
    ++lazy_queries_;
  }
  return result;
}

StatefulShard::Cell& StatefulShard::visited(uint32_t visit) const {
  if (visit >= visited_.size()) throw std::invalid_argument("the task has no such visit");
  return *visited_[visit];
}

std::string_view StatefulShard::holding_timer() const {
  const Cell* const cell = cells_->cell_with_earliest_hold();
  if (cell == nullptr || cell->timers.hold() != outlook().hold) return {};
  return cell->timers.name_of_hold();
}

Outlook StatefulShard::outlook() const {
  Outlook outlook = cells_.outlook();
  if (!unsorted_.empty()) {
    const Timestamp earliest = unsorted_.earliest();
    outlook.event_time = std::min(outlook.event_time, rules_.windowing.expiry(earliest));
    outlook.hold = std::min({outlook.hold, outlook.event_time, earliest});
  }
  return outlook;
}

}  // namespace streambox
