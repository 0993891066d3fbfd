#pragma once

#include <map>
#include <memory>

#include "operators/parcel.h"
#include "window/windowing.h"

namespace streambox {

// The values of a side input, by window. It keeps the bundles they arrived in. Not thread-safe,
// but what values() returns is, once the window has closed.
class SideInputStore {
 public:
  explicit SideInputStore(const Windowing& windowing) : windowing_(windowing) {}

  // Every span must name its window. Rows whose window is closed at `epoch` are dropped.
  void add(const BundleRef& bundle, Timestamp epoch);

  // Empty for a window that got no rows.
  std::shared_ptr<const PagedValues> values(const Window& window) const;

  void discard_windows_ending_before(Timestamp timestamp);

  const Windowing& windowing() const { return windowing_; }
  uint64_t late_rows() const { return late_rows_; }

 private:
  class WindowValues;

  const Windowing windowing_;
  std::map<Window, std::shared_ptr<WindowValues>> windows_;
  uint64_t late_rows_ = 0;
};

}  // namespace streambox
