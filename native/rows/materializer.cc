#include "rows/materializer.h"

#include <algorithm>
#include <stdexcept>

namespace streambox {

Materializer::Materializer(const BranchSpec& spec, const PartLayouts& parts)
    : windows_(spec.windows),
      key_(spec.key, parts),
      value_(spec.value, parts),
      last_on_grid_(windows_.grid
                        ? std::max<Timestamp>(kEndOfGlobalWindow - windows_.grid->size(), 0)
                        : UINT64_MAX) {
  const bool needs_grid = windows_.kind == WindowingSpec::Kind::kFixed ||
                          windows_.kind == WindowingSpec::Kind::kSliding;
  if (needs_grid != windows_.grid.has_value()) {
    throw std::invalid_argument("fixed and sliding windows need a grid, and no others have one");
  }
}

// As in the Java runner's WindowGrid.covers. Unsigned, a time before 1970 is past the last.
bool Materializer::is_on_grid(uint64_t timestamp) const { return timestamp <= last_on_grid_; }

// Beam's window functions round towards zero, and cut the last fixed window short.
std::vector<Window> Materializer::windows_off_grid(Timestamp timestamp) const {
  const WindowGrid& grid = *windows_.grid;

  Timestamp start = timestamp - (timestamp + grid.period() - grid.offset()) % grid.period();
  if (windows_.kind == WindowingSpec::Kind::kFixed) {
    return {Window::interval(start, std::min(start + grid.size(), kEndOfGlobalWindow + 1))};
  }
  std::vector<Window> windows;
  for (; start > timestamp - grid.size(); start -= grid.period()) {
    windows.push_back(grid.window_at(start));
  }
  return windows;
}

void Materializer::write(const RowBatch& batch, const RowBatch::Words& timestamps,
                         const Window& window, std::string_view pane, BundleWriter& out) const {
  const std::span<const RowBatch::Index> selected = batch.selected();
  const Window assigned = windows_.kind == WindowingSpec::Kind::kKeep     ? window
                          : windows_.kind == WindowingSpec::Kind::kGlobal ? Window::global()
                                                                          : Window::by_timestamp();
  out.continue_span(assigned, pane);
  if (key_.only_word() != nullptr && value_.only_word() != nullptr &&
      is_on_grid(std::ranges::max(std::span(timestamps).first(selected.size())))) {
    return write_words(batch, timestamps, out);
  }
  std::string key_scratch;
  std::string value_scratch;
  for (size_t place = 0; place < selected.size(); ++place) {
    const auto timestamp = static_cast<Timestamp>(timestamps[place]);
    const std::string_view key = key_.pack(batch, selected[place], key_scratch);
    const std::string_view value = value_.pack(batch, selected[place], value_scratch);
    if (is_on_grid(timestamps[place])) {
      out.append(timestamp, key, value);
      continue;
    }
    for (const Window& named : windows_off_grid(timestamp)) {
      out.continue_span(named, pane);
      out.append(timestamp, key, value);
    }
    out.continue_span(assigned, pane);
  }
}

void Materializer::write_words(const RowBatch& batch, const RowBatch::Words& timestamps,
                               BundleWriter& out) const {
  RowBatch::Words keys;
  RowBatch::Words values;
  key_.only_word()->gather(batch, keys);
  value_.only_word()->gather(batch, values);
  for (size_t place = 0, count = batch.selected().size(); place < count;) {
    for (Row& row : out.append_word_rows(count - place)) {
      row = Row::of_words(static_cast<Timestamp>(timestamps[place]), keys[place], values[place]);
      ++place;
    }
  }
}

}  // namespace streambox
