#pragma once

#include <map>
#include <memory>

#include "record/parcel.h"
#include "window/windowing.h"

namespace streambox {

// proto/plan.proto says what these mean.
enum class ViewContents { kAllRows, kLatestRow, kLatestGroup, kLastRow };

// The values of a side input, by window. It keeps the bundles they arrived in. Not thread-safe,
// but what values() returns is, once the window has closed or had a pane.
class SideInputStore {
 public:
  explicit SideInputStore(const Windowing& windowing,
                          ViewContents contents = ViewContents::kAllRows)
      : windowing_(windowing), contents_(contents) {}

  // Every span must name its window. Rows whose window is closed at `epoch` are dropped.
  void add(const Parcel& parcel, Timestamp epoch);

  // Empty for a window that got no rows.
  std::shared_ptr<const PagedValues> values(const Window& window) const;

  // How many panes there have been, and that count as of a window's latest, or of the latest among
  // the windows with one end. All are 0 if only closed windows can be read.
  uint64_t updates() const { return updates_; }
  uint64_t version(const Window& window) const;
  uint64_t latest_version(Timestamp window_max_timestamp) const;

  void discard_windows_ending_before(Timestamp timestamp);

  const Windowing& windowing() const { return windowing_; }
  uint64_t late_rows() const { return late_rows_; }

 private:
  class WindowValues;

  struct Entry {
    // The same as `values`, if the store keeps all rows.
    std::shared_ptr<WindowValues> growing;
    std::shared_ptr<const PagedValues> values;
    uint64_t version = 0;
    int64_t pane_index = 0;
  };

  void replace(Entry& entry, const Parcel& parcel, const Span& span);

  const Windowing windowing_;
  const ViewContents contents_;
  std::map<Window, Entry> windows_;
  uint64_t updates_ = 0;
  uint64_t late_rows_ = 0;
};

}  // namespace streambox
