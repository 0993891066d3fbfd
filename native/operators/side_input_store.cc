#include "operators/side_input_store.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "record/pane.h"

namespace streambox {
namespace {

// Values that lie end to end in a bundle.
class OnePage final : public PagedValues {
 public:
  OnePage(BundleRef bundle, std::string_view values, uint32_t count)
      : bundle_(std::move(bundle)), values_(values), count_(count) {}

  Page read(uint64_t cursor) const override {
    return cursor == 0 ? Page{std::string(values_), count_} : Page{};
  }

 private:
  BundleRef bundle_;
  std::string_view values_;
  uint32_t count_;
};

}  // namespace

// A cursor is a piece's index in its high half and a row's in its low half.
class SideInputStore::WindowValues final : public PagedValues {
 public:
  void add(const BundleRef& bundle, std::span<const Row> rows) {
    pieces_.push_back({bundle, rows});
  }

  Page read(uint64_t cursor) const override {
    Page page;
    size_t row = static_cast<uint32_t>(cursor);
    for (size_t piece = cursor >> 32; piece < pieces_.size(); ++piece, row = 0) {
      for (const auto rows = pieces_[piece].rows; row < rows.size(); ++row) {
        if (page.is_full()) {
          page.next_cursor = piece << 32 | row;
          return page;
        }
        page.add(rows[row].value());
      }
    }
    return page;
  }

 private:
  struct Piece {
    BundleRef bundle;
    std::span<const Row> rows;
  };

  std::vector<Piece> pieces_;
};

void SideInputStore::add(const Parcel& parcel, Timestamp epoch) {
  for (const Span& span : parcel.bundle->spans()) {
    if (span.window.kind == Window::Kind::kByTimestamp) {
      throw std::invalid_argument("a side input's rows must name their window");
    }
    if (windowing_.is_closed(span.window.max_timestamp, epoch)) {
      late_rows_ += span.rows.size();
      continue;
    }
    Entry& entry = windows_[span.window];
    if (contents_ != ViewContents::kAllRows) {
      replace(entry, parcel, span);
      continue;
    }
    if (!entry.growing) entry.values = entry.growing = std::make_shared<WindowValues>();
    entry.growing->add(parcel.bundle, span.rows);
  }
}

// A stage on the way here may have reordered the panes.
void SideInputStore::replace(Entry& entry, const Parcel& parcel, const Span& span) {
  ByteReader pane(span.pane);
  const int64_t index = Pane::read(pane).index;
  if (entry.values && index < entry.pane_index) return;
  ByteReader value(span.rows.back().value());
  const uint32_t count = contents_ == ViewContents::kLatestGroup ? value.number<uint32_t>() : 1;
  entry.values =
      parcel.paged ? parcel.paged : std::make_shared<OnePage>(parcel.bundle, value.rest(), count);
  if (contents_ != ViewContents::kLastRow) entry.version = ++updates_;
  entry.pane_index = index;
}

uint64_t SideInputStore::version(const Window& window) const {
  const auto found = windows_.find(window);
  return found != windows_.end() ? found->second.version : 0;
}

uint64_t SideInputStore::latest_version(Timestamp window_max_timestamp) const {
  uint64_t latest = 0;
  for (auto it = windows_.lower_bound({window_max_timestamp, INT64_MIN});
       it != windows_.end() && it->first.max_timestamp == window_max_timestamp; ++it) {
    latest = std::max(latest, it->second.version);
  }
  return latest;
}

std::shared_ptr<const PagedValues> SideInputStore::values(const Window& window) const {
  const auto found = windows_.find(window);
  return found != windows_.end() ? found->second.values : std::make_shared<const WindowValues>();
}

void SideInputStore::discard_windows_ending_before(Timestamp timestamp) {
  while (!windows_.empty() && windows_.begin()->first.max_timestamp < timestamp) {
    windows_.erase(windows_.begin());
  }
}

}  // namespace streambox
