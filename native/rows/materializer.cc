#include "rows/materializer.h"

#include <algorithm>
#include <stdexcept>

#include "record/number_order.h"

namespace streambox {
namespace {

// Calls `use` with a function from a row's index to the word that holds its packed row, which is
// either empty or one word long.
template <typename Use>
void with_words(const RowPacker& packer, const EvaluationContext& context, Selection rows,
                Use use) {
  if (const std::optional<uint64_t> constant = packer.constant_word()) {
    return use([word = *constant](size_t /*row*/) { return word; });
  }
  use([words = packer.words(context, rows)](size_t row) {
    return load_word(words + row * sizeof(uint64_t));
  });
}

// Returns the timestamps of the selected rows, with no gaps between them.
std::span<const Timestamp> gathered(const Timestamp* timestamps, Selection rows,
                                    ScratchArena& arena) {
  if (rows.is_dense()) return {timestamps, rows.size()};
  auto* const selected = arena.allocate<Timestamp>(rows.size());
  std::ranges::transform(rows, selected, [=](size_t row) { return timestamps[row]; });
  return {selected, rows.size()};
}

// Rows of one size lie at even steps, so they need no cursor each. `timestamps` has no gaps.
void write_uniform(const RowPacker::Fields& keys, const RowPacker::Fields& values, Selection rows,
                   std::span<const Timestamp> timestamps, BundleWriter& out) {
  for (size_t done = 0; done < rows.size();) {
    const BundleWriter::UniformRows blank = out.append_uniform_rows(
        timestamps.subspan(done), keys.row_bytes(rows[0]), values.row_bytes(rows[0]));
    keys.write_uniform(rows.slice(done, blank.count), blank.keys.first, blank.keys.stride);
    values.write_uniform(rows.slice(done, blank.count), blank.values.first, blank.values.stride);
    done += blank.count;
  }
}

}  // namespace

Materializer::Materializer(const BranchSpec& spec, const Binder& binder)
    : windows_(spec.windows),
      assigned_(windows_.kind == WindowingSpec::Kind::kGlobal ? Window::global()
                                                              : Window::by_timestamp()),
      timestamp_(binder.timestamp()),
      key_(spec.key, binder),
      value_(spec.value, binder),
      max_covered_timestamp_(
          windows_.assigner ? std::max<Timestamp>(kEndOfGlobalWindow - windows_.assigner->size(), 0)
                            : UINT64_MAX) {
  const bool needs_assigner = windows_.kind == WindowingSpec::Kind::kFixed ||
                              windows_.kind == WindowingSpec::Kind::kSliding;
  if (needs_assigner != windows_.assigner.has_value()) {
    throw std::invalid_argument(
        "fixed and sliding windows need an assigner, and no others have one");
  }
}

// Whether the assigner gives this timestamp the same windows as Beam does. This must agree with
// WindowAssigner.covers in the Java runner. The timestamp is unsigned, so a time before 1970 is
// greater than the maximum too.
bool Materializer::assigner_covers(uint64_t timestamp) const {
  return timestamp <= max_covered_timestamp_;
}

// No timestamp exceeds the union of all their bits, and that is quicker to find than the greatest.
bool Materializer::assigner_covers_all(const Timestamp* timestamps, Selection rows) const {
  uint64_t all_bits = 0;
  rows.for_each([=, &all_bits](size_t row) { all_bits |= timestamps[row]; });
  return assigner_covers(all_bits) ||
         std::ranges::all_of(rows, [&](size_t row) { return assigner_covers(timestamps[row]); });
}

// Returns the windows that Beam gives where they differ from the assigner's. Beam's window
// functions round towards zero, and cut the last fixed window short.
std::vector<Window> Materializer::explicit_windows(Timestamp timestamp) const {
  const WindowAssigner& assigner = *windows_.assigner;

  Timestamp start =
      timestamp - (timestamp + assigner.period() - assigner.offset()) % assigner.period();
  if (windows_.kind == WindowingSpec::Kind::kFixed) {
    return {Window::interval(start, std::min(start + assigner.size(), kEndOfGlobalWindow + 1))};
  }
  std::vector<Window> windows;
  for (; start > timestamp - assigner.size(); start -= assigner.period()) {
    windows.push_back(assigner.window_at(start));
  }
  return windows;
}

// Window::by_timestamp() leaves a row's windows to be computed from its timestamp later.
void Materializer::write(const EvaluationContext& context, Selection rows,
                         BundleWriter& out) const {
  const auto* const timestamps = timestamp_->evaluate(context, rows).values<Timestamp>();
  if (windows_.assigner && !assigner_covers_all(timestamps, rows)) {
    return write_with_windows(context, rows, timestamps, out);
  }
  const bool keeps_window = windows_.kind == WindowingSpec::Kind::kKeep;
  out.continue_span(keeps_window ? context.batch.window() : assigned_, context.batch.pane());
  if ((key_.empty() || key_.is_one_word()) && (value_.empty() || value_.is_one_word())) {
    write_words(context, rows, timestamps, out);
  } else {
    write_fields(context, rows, timestamps, out);
  }
}

void Materializer::write_words(const EvaluationContext& context, Selection rows,
                               const Timestamp* timestamps, BundleWriter& out) const {
  const int64_t size_codes =
      (key_.empty() ? 0 : Row::kInlineBytes * 16) + (value_.empty() ? 0 : Row::kInlineBytes);
  with_words(key_, context, rows, [&](auto key_of) {
    with_words(value_, context, rows, [&](auto value_of) {
      for (size_t done = 0; done < rows.size();) {
        const std::span<Row> blank = out.append_word_rows(rows.size() - done);
        rows.slice(done, blank.size()).for_each([=, next = blank.data()](size_t row) mutable {
          *next++ = {timestamps[row] * 256 + size_codes, key_of(row), value_of(row)};
        });
        done += blank.size();
      }
    });
  });
}

// Room is taken for as many rows as fit the bundle, and then each field is written for all of them.
void Materializer::write_fields(const EvaluationContext& context, Selection rows,
                                const Timestamp* timestamps, BundleWriter& out) const {
  const RowPacker::Fields keys = key_.evaluate(context, rows);
  const RowPacker::Fields values = value_.evaluate(context, rows);
  if (keys.is_uniform() && values.is_uniform()) {
    return write_uniform(keys, values, rows, gathered(timestamps, rows, context.arena), out);
  }
  auto* const key_cursors = context.arena.allocate<char*>(rows.extent());
  auto* const value_cursors = context.arena.allocate<char*>(rows.extent());
  for (size_t first = 0, next = 0; first < rows.size(); first = next) {
    for (; next < rows.size(); ++next) {
      const size_t row = rows[next];
      const size_t key_bytes = keys.row_bytes(row);
      const size_t value_bytes = values.row_bytes(row);
      if (!out.has_room(key_bytes, value_bytes) && next > first) break;
      const BundleWriter::Fields blank = out.append_blank(timestamps[row], key_bytes, value_bytes);
      key_cursors[row] = blank.key;
      value_cursors[row] = blank.value;
    }
    keys.write(rows.slice(first, next - first), key_cursors);
    values.write(rows.slice(first, next - first), value_cursors);
  }
}

void Materializer::write_with_windows(const EvaluationContext& context, Selection rows,
                                      const Timestamp* timestamps, BundleWriter& out) const {
  const std::string_view* const keys = key_.pack(context, rows);
  const std::string_view* const values = value_.pack(context, rows);
  for (const size_t row : rows) {
    const auto append = [&](const Window& window) {
      out.continue_span(window, context.batch.pane());
      out.append(timestamps[row], keys[row], values[row]);
    };
    if (assigner_covers(timestamps[row])) {
      append(assigned_);
    } else {
      std::ranges::for_each(explicit_windows(timestamps[row]), append);
    }
  }
}

}  // namespace streambox
