#include "operators/triggered_grouping.h"

#include <algorithm>

#include "wire/wire_format.h"

namespace streambox {
namespace {

// Merging waits for this many, and for their size to double, so that its cost follows the input's.
constexpr size_t kMaxAccumulators = 64;
// For a key of a shard that has spilled. A row that is put aside gives no early pane, which matters
// in a stream, so there it must be well past the windows that are usually open.
constexpr size_t kMaxSpilledWindowsInBatch = 4;
constexpr size_t kMaxSpilledWindowsInStream = 32;

// A window keeps up to a tile of values in memory. The host may merge any windows with any others,
// so there no row can be put aside.
size_t max_windows_of_a_key(const TriggeredSpec& spec, const SpillArea* area) {
  constexpr size_t kMinWindows = 64;
  if (area == nullptr || spec.merging == TriggeredSpec::Merging::kByHost) return SIZE_MAX;
  const size_t window_bytes = std::min(area->policy().tile_bytes, ValueLog::kLongBytes);
  return std::max(area->policy().max_key_bytes / 2 / window_bytes, kMinWindows);
}

std::string question_key(size_t number) {
  std::string key;
  put_varint(key, number);
  return key;
}

// Calls on_answer(subject, value) for each, and requires that all subjects were answered.
template <typename Subject, typename OnAnswer>
void for_each_answer(std::span<const BundleSlice> answers, std::vector<Subject*>& subjects,
                     OnAnswer on_answer) {
  for (const BundleSlice& bundle_slice : answers) {
    for (const Row& row : bundle_slice.rows) {
      const uint64_t number = ByteReader(row.key()).varint();
      if (number >= subjects.size() || subjects[number] == nullptr) {
        throw std::invalid_argument("the host answered a question that was not asked");
      }
      on_answer(*std::exchange(subjects[number], nullptr), row.value());
    }
  }
  if (std::ranges::any_of(subjects, [](const Subject* subject) { return subject != nullptr; })) {
    throw std::invalid_argument("the host left a question unanswered");
  }
  subjects.clear();
}

}  // namespace

void TriggeredGrouping::Contents::save(std::string& out, PinnedChunks& pinned) const {
  panes.save(out);
  values.save(out, pinned);
  for (const uint64_t word : {partial[0], partial[1], compact_bytes, unfired_rows}) {
    put_varint(out, word);
  }
}

void TriggeredGrouping::Contents::restore(ByteReader& in, PinnedChunks& pinned) {
  panes.restore(in);
  values.restore(in, pinned);
  partial = {in.varint(), in.varint()};
  compact_bytes = in.varint();
  unfired_rows = in.varint();
}

TriggeredGrouping::TriggeredGrouping(SlabAllocator& allocator, const TriggeredSpec& spec,
                                     const ShardSpilling& spilling)
    : allocator_(allocator),
      spec_(spec),
      panes_(spec.windowing, spec.panes),
      aggregate_(spec.aggregate ? make_aggregate_reducer(*spec.aggregate) : nullptr),
      open_(allocator, spilling),
      aside_(allocator, spilling, spec.windowing, open_),
      max_windows_(max_windows_of_a_key(spec, spilling.area)) {
  open_.can_restore = [this](const Contents& window_state) {
    return panes_.fits(window_state.panes);
  };
}

// To the shard, the watermark has not passed the start of a row that is aside.
void TriggeredGrouping::process(const Batch& batch, const BundleSliceSink& results) {
  const Timestamp watermark = batch.clocks.watermark;
  clocks_ = batch.clocks;
  if (has_deferred_rows()) clocks_.watermark = std::min(watermark, aside_.earliest());
  if (batch.row_ranges.empty()) open_.load_due(clocks_);
  const std::vector<Batch::RowRange> admitted = open_.admit(batch.row_ranges, spec_.windowing);
  size_t rows = 0;
  for (const Batch::RowRange& row_range : admitted) rows += row_range.rows.size();
  GroupWriter out(allocator_, std::max(open_->key_count(), rows), results);
  if (fire_due(watermark, out) && batch.row_ranges.empty() && clocks_.watermark < watermark) {
    add_rows(release_rows(watermark), false, out);
  } else {
    add_rows(admitted, true, out);
  }
  out.flush();
}

bool TriggeredGrouping::fire_due(Timestamp watermark, GroupWriter& out) {
  const Clocks held_back = clocks_;
  for (WindowState* due = nullptr;
       out.sent_bytes() < open_.task_bytes() && (due = open_->next_due(held_back));) {
    // No row that is aside can join a window that ends before it, so its pane is as it would be.
    if (due->window().max_timestamp < held_back.watermark) clocks_.watermark = watermark;
    Key& key = due->key();
    if (!look(*due, out)) open_->erase_if_empty(key);
    clocks_ = held_back;
  }
  return open_.next_timers().event_time >= held_back.watermark;
}

std::vector<Batch::RowRange> TriggeredGrouping::release_rows(Timestamp watermark) {
  const std::vector<Batch::RowRange> due = aside_.take(
      [&](Timestamp start) { return start < watermark; }, open_.max_rows(), open_.task_bytes());
  std::vector<Batch::RowRange> admitted = open_.admit(due, spec_.windowing);
  for (const Batch::RowRange& row_range : open_.take_leftovers()) {
    for (const KeyedRow& row : row_range.rows) aside_.add(row.window_start(spec_.windowing), row);
  }
  return admitted;
}

// A key goes to disk and comes back whole, so once the shard has spilled it must stay small. A
// batch has no early panes to lose, so it stops opening windows well before they would spill.
size_t TriggeredGrouping::max_open_windows() const {
  if (max_windows_ == SIZE_MAX) return SIZE_MAX;
  if (!aside_.has_spilled() && allocator_.used_bytes() < allocator_.budget_bytes() / 4) {
    return SIZE_MAX;
  }
  if (spec_.bounded) return kMaxSpilledWindowsInBatch;
  return aside_.has_spilled() ? kMaxSpilledWindowsInStream : max_windows_;
}

std::span<KeyedRow> TriggeredGrouping::put_aside_if_crowded(const Key& key,
                                                            std::span<KeyedRow> run) {
  if (key.windows.size() < max_open_windows()) return run;
  size_t kept = 0;
  for (const KeyedRow& row : run) {
    const Timestamp start = row.window_start(spec_.windowing);
    if (row.span->window.kind != Window::Kind::kCustom && start >= clocks_.watermark &&
        start <= row.window_max_timestamp && start < kEndOfGlobalWindow) {
      aside_.add(start, row);
    } else {
      run[kept++] = row;
    }
  }
  return run.first(kept);
}

NextTimers TriggeredGrouping::next_timers() const {
  NextTimers next_timers = open_.next_timers();
  if (has_deferred_rows())
    next_timers.include({aside_.earliest(), kMaxTimestamp, aside_.earliest()});
  return next_timers;
}

void TriggeredGrouping::add_rows(std::span<const Batch::RowRange> row_ranges, bool may_put_aside,
                                 GroupWriter& out) {
  KeyRuns runs(allocator_, row_ranges, spec_.windowing);
  late_rows_ += runs.late_rows();
  for (size_t i = 0; i < runs.size(); ++i) {
    runs.prefetch_ahead(i, *open_);
    Key& key = open_->find_or_add(runs[i][0].key, runs[i][0].row->key());
    const std::span<KeyedRow> run = may_put_aside ? put_aside_if_crowded(key, runs[i]) : runs[i];
    if (spec_.merging == TriggeredSpec::Merging::kOverlapping) {
      add_to_sessions(key, run);
    } else {
      for_each_window(run, spec_.windowing, [&](std::span<const KeyedRow> rows) {
        add(open(key, rows[0].window(spec_.windowing)), rows);
      });
    }
    if (spec_.merging == TriggeredSpec::Merging::kByHost) {
      added_to_.clear();
      unmerged_.push_back(&key);
    } else {
      look_at_added(out);
      open_->erase_if_empty(key);
    }
  }
  open_.end_task(runs.row_count());
}

TriggeredGrouping::WindowState& TriggeredGrouping::open(Key& key, const Window& window) {
  const auto [window_state, is_new] = open_->find_or_add(key, window);
  if (is_new) {
    panes_.open(window_state.panes, window, clocks_);
    if (aggregate_) window_state.partial = aggregate_->empty_partial();
  }
  return window_state;
}

void TriggeredGrouping::add(WindowState& window_state, std::span<const KeyedRow> rows) {
  if (panes_.is_finished(window_state.panes)) {
    late_rows_ += rows.size();
    if (window_state.awaits_look) return;
  } else {
    if (aggregate_) {
      aggregate_->fold(window_state.partial, rows);
    } else {
      for (const KeyedRow& entry : rows) window_state.values.add(entry.row->value());
    }
    window_state.unfired_rows += rows.size();
    unfired_.note_rows(window_state.unfired_since);
    panes_.add_elements(window_state.panes, window_state.window(),
                        static_cast<int64_t>(rows.size()), clocks_);
    if (panes_.needs_timestamps()) {
      for (const KeyedRow& entry : rows) {
        panes_.add_timestamp(window_state.panes, window_state.window(), entry.row->timestamp(),
                             clocks_);
      }
    }
  }
  if (!std::exchange(window_state.awaits_look, true)) added_to_.push_back(&window_state);
}

// The rows are first joined into sessions among themselves, so that the table is touched once for
// each of those and not for each row.
void TriggeredGrouping::add_to_sessions(Key& key, std::span<KeyedRow> run) {
  const auto start_of = [&](const KeyedRow& row) { return row.window_start(spec_.windowing); };
  std::ranges::sort(run, {}, start_of);
  while (!run.empty()) {
    Window session = Window::interval(start_of(run[0]), run[0].window_max_timestamp + 1);
    size_t count = 1;
    for (; count < run.size() && start_of(run[count]) <= session.max_timestamp; ++count) {
      session.max_timestamp = std::max(session.max_timestamp, run[count].window_max_timestamp);
    }
    // A finished session takes no part, and may overlap the others, so it cannot end the search.
    merging_.clear();
    for (auto it = key.windows.lower_bound(Window::interval(INT64_MIN, session.start + 1));
         it != key.windows.end(); ++it) {
      if (panes_.is_finished(it->second.panes)) continue;
      if (it->first.start > session.max_timestamp) break;
      merging_.push_back(&it->second);
    }
    if (!merging_.empty()) {
      session.start = std::min(session.start, merging_.front()->window().start);
      session.max_timestamp =
          std::max(session.max_timestamp, merging_.back()->window().max_timestamp);
    }
    add(merge(key, merging_, session), run.first(count));
    run = run.subspan(count);
  }
}

// If `window` has already finished, it drops what is merged into it.
TriggeredGrouping::WindowState& TriggeredGrouping::merge(Key& key,
                                                         std::vector<WindowState*>& window_states,
                                                         const Window& window) {
  if (window_states.empty()) return open(key, window);
  const auto existing = key.windows.find(window);
  const bool is_new_window = existing == key.windows.end();
  WindowState& merged = is_new_window ? *window_states.front() : existing->second;
  const bool drops = panes_.is_finished(merged.panes);
  for (WindowState* other : window_states) {
    if (other == &merged) continue;
    if (drops) {
      late_rows_ += other->unfired_rows;
      unfired_.note_fired(other->unfired_since);
    } else {
      panes_.absorb(merged.panes, other->panes);
      merged.values.absorb(other->values);
      merged.unfired_rows += other->unfired_rows;
      unfired_.merge(merged.unfired_since, other->unfired_since);
      if (aggregate_) aggregate_->merge(merged.partial, other->partial);
    }
    if (other->awaits_look) std::erase(added_to_, other);
    open_->erase(*other);
  }
  if (is_new_window) open_->move(merged, window);
  if (!drops) panes_.settle_merged(merged.panes, window, is_new_window, clocks_);
  if (!std::exchange(merged.awaits_look, true)) added_to_.push_back(&merged);
  return merged;
}

void TriggeredGrouping::look_at_added(GroupWriter& out) {
  for (WindowState* window_state : added_to_) {
    window_state->awaits_look = false;
    if (look(*window_state, out) && spec_.values_are_accumulators &&
        window_state->values.count() > kMaxAccumulators &&
        window_state->values.size() >= 2 * window_state->compact_bytes) {
      crowded_.push_back(window_state);
    }
  }
  added_to_.clear();
}

bool TriggeredGrouping::look(WindowState& window_state, GroupWriter& out) {
  const Panes::Verdict verdict = panes_.look(window_state.panes, window_state.window(), clocks_);
  if (verdict.pane) {
    window_state.unfired_rows = 0;
    unfired_.note_fired(window_state.unfired_since);
    const std::string pane = verdict.pane->encode();
    const GroupWriter::Place place{window_state.window(), pane, verdict.timestamp};
    if (aggregate_) {
      out.write(place, window_state.key().bytes,
                bytes_of(aggregate_->result(window_state.partial)));
    } else {
      out.write_group(place, window_state.key().bytes, window_state.values);
    }
  }
  if (verdict.expired) {
    open_->erase(window_state);
    return false;
  }
  if (verdict.discard_contents) {
    window_state.values.clear();
    window_state.compact_bytes = 0;
    if (aggregate_) window_state.partial = aggregate_->empty_partial();
  }
  open_->schedule(window_state,
                  panes_.next_timers(window_state.panes, window_state.window(), clocks_));
  return true;
}

void TriggeredGrouping::request_window_merges(const BundleSliceSink& questions) {
  GroupWriter out(allocator_, unmerged_.size(), questions);
  const Window global = Window::global();
  for (size_t number = 0; number < unmerged_.size(); ++number) {
    std::string windows;
    uint32_t count = 0;
    for (auto& [window, window_state] : unmerged_[number]->windows) {
      if (panes_.is_finished(window_state.panes)) continue;
      write_window(windows, window);
      ++count;
    }
    out.write({global, kNoPane, 0}, question_key(number), std::string(bytes_of(count)) + windows);
  }
  out.flush();
}

void TriggeredGrouping::merge_windows(std::span<const BundleSlice> answers,
                                      const BundleSliceSink& results) {
  GroupWriter out(allocator_, unmerged_.size(), results);
  for_each_answer(answers, unmerged_, [&](Key& key, std::string_view answer) {
    for (auto& [window, window_state] : key.windows) {
      if (window_state.awaits_look) added_to_.push_back(&window_state);
    }
    apply_merges(key, answer);
    look_at_added(out);
    open_->erase_if_empty(key);
  });
  out.flush();
}

// An answer lists the windows that stay as they are, and then each new one with those it replaces.
void TriggeredGrouping::apply_merges(Key& key, std::string_view answer) {
  const Window::Kind kind = key.windows.begin()->first.kind;
  ByteReader in(answer);
  read_iterable(in, [&] { read_window(in, kind); });
  read_iterable(in, [&] {
    const Window merged = read_window(in, kind);
    merging_.clear();
    read_iterable(in, [&] {
      const auto part = key.windows.find(read_window(in, kind));
      if (part == key.windows.end()) {
        throw std::invalid_argument("the WindowFn merged a window twice, or one it was not given");
      }
      if (std::ranges::find(merging_, &part->second) == merging_.end()) {
        merging_.push_back(&part->second);
      }
    });
    if (!merging_.empty()) merge(key, merging_, merged);
  });
}

void TriggeredGrouping::request_accumulator_merges(const BundleSliceSink& questions) {
  GroupWriter out(allocator_, crowded_.size() * kMaxAccumulators, questions);
  const Window global = Window::global();
  for (size_t number = 0; number < crowded_.size(); ++number) {
    out.write_group({global, kNoPane, 0}, question_key(number), crowded_[number]->values);
  }
  out.flush();
}

void TriggeredGrouping::replace_accumulators(std::span<const BundleSlice> answers) {
  for_each_answer(answers, crowded_, [](WindowState& window_state, std::string_view accumulator) {
    window_state.values.clear();
    window_state.values.add(accumulator);
    window_state.compact_bytes = accumulator.size();
  });
}

}  // namespace streambox
