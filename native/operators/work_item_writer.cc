#include "operators/work_item_writer.h"

#include <algorithm>

#include "record/pane.h"

namespace streambox {
namespace {

// Each work item has a header row, in which its small state variables are inlined to save the host
// a query. A variable larger than this is left out, and is read only if the DoFn asks for it.
constexpr size_t kMaxInlinedVariableBytes = 1024;
// Once a task's headers are this large, no more variables are inlined.
constexpr size_t kMaxInlinedBytes = size_t{4} << 20;
constexpr size_t kMaxWorkItemSlabBytes = size_t{256} << 10;

// This bit is set in a header's first byte, beside the Purpose, if the work item is due only
// because the job is being drained.
constexpr uint8_t kCausedByDrain = 0x80;

BundleWriter work_item_bundle_writer(SlabAllocator& allocator, size_t expected_rows,
                                     std::vector<BundleSlice>& out) {
  return {allocator, std::min(4 * sizeof(Row) * (expected_rows + 4), kMaxWorkItemSlabBytes),
          [&out](BundleRef bundle) { out.emplace_back(std::move(bundle)); }};
}

}  // namespace

WorkItemWriter::WorkItemWriter(SlabAllocator& allocator, size_t expected_rows,
                               std::vector<BundleSlice>& headers, std::vector<BundleSlice>& records)
    : headers_(work_item_bundle_writer(allocator, expected_rows, headers)),
      records_(work_item_bundle_writer(allocator, expected_rows, records)) {}

void WorkItemWriter::add_records(const DoFnState& state, std::span<const KeyedRow> rows) {
  std::string_view pane = rows[0].span->pane;
  records_.continue_span(state.window(), pane);
  for (const KeyedRow& entry : rows) {
    // Equal panes are nearly always at one address, which saves comparing their bytes.
    if (entry.span->pane.data() != pane.data() || entry.span->pane.size() != pane.size()) {
      pane = entry.span->pane;
      records_.continue_span(state.window(), pane);
    }
    records_.append_copy(*entry.row);
  }
  start_header(Purpose::kRecords, /*is_caused_by_drain=*/false);
  put_number(header_, static_cast<uint32_t>(rows.size()));
  finish_header(state, rows[0].row->key());
}

void WorkItemWriter::add_timer(const DoFnState& state, std::string_view name, const Timer& timer,
                               bool is_caused_by_drain) {
  start_header(
      timer.domain == TimeDomain::kEvent ? Purpose::kEventTimer : Purpose::kProcessingTimer,
      is_caused_by_drain);
  put_sized(header_, name);
  put_number(header_, timer.time);
  put_number(header_, timer.hold);
  finish_header(state, state.key().bytes);
}

void WorkItemWriter::add_expiry(const DoFnState& state, bool is_caused_by_drain) {
  start_header(Purpose::kExpiry, is_caused_by_drain);
  finish_header(state, state.key().bytes);
}

void WorkItemWriter::flush() {
  headers_.flush();
  records_.flush();
}

std::optional<std::pair<std::string_view, Timer>> WorkItemWriter::read_timer(
    std::string_view header) {
  ByteReader in(header);
  const auto purpose = static_cast<Purpose>(in.number<uint8_t>() & ~kCausedByDrain);
  if (purpose != Purpose::kEventTimer && purpose != Purpose::kProcessingTimer) return std::nullopt;
  const std::string_view name = in.sized();
  const Timer timer{purpose == Purpose::kEventTimer ? TimeDomain::kEvent : TimeDomain::kProcessing,
                    in.number<Timestamp>(), in.number<Timestamp>()};
  return std::pair(name, timer);
}

void WorkItemWriter::start_header(Purpose purpose, bool is_caused_by_drain) {
  header_.assign(1, static_cast<char>(static_cast<uint8_t>(purpose) |
                                      (is_caused_by_drain ? kCausedByDrain : 0)));
}

// Appends the small state variables to the header, and writes it as a row.
void WorkItemWriter::finish_header(const DoFnState& state, std::string_view key) {
  state.variables.write_small(header_,
                              header_bytes_ < kMaxInlinedBytes ? kMaxInlinedVariableBytes : 0);
  header_bytes_ += header_.size();
  headers_.continue_span(state.window(), kNoPane);
  headers_.append(0, key, header_);
}

}  // namespace streambox
