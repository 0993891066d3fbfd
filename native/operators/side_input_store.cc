#include "operators/side_input_store.h"

#include <stdexcept>
#include <vector>

namespace streambox {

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

void SideInputStore::add(const BundleRef& bundle, Timestamp epoch) {
  for (const Span& span : bundle->spans()) {
    if (span.window.kind == Window::Kind::kByTimestamp) {
      throw std::invalid_argument("a side input's rows must name their window");
    }
    if (windowing_.is_closed(span.window.max_timestamp, epoch)) {
      late_rows_ += span.rows.size();
      continue;
    }
    std::shared_ptr<WindowValues>& values = windows_[span.window];
    if (!values) values = std::make_shared<WindowValues>();
    values->add(bundle, span.rows);
  }
}

std::shared_ptr<const PagedValues> SideInputStore::values(const Window& window) const {
  const auto found = windows_.find(window);
  return found != windows_.end() ? found->second : std::make_shared<WindowValues>();
}

void SideInputStore::discard_windows_ending_before(Timestamp timestamp) {
  while (!windows_.empty() && windows_.begin()->first.max_timestamp < timestamp) {
    windows_.erase(windows_.begin());
  }
}

}  // namespace streambox
