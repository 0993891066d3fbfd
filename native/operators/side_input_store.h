#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "record/bundle_slice.h"
#include "snapshot/snapshot.h"
#include "spill/spilled_values.h"
#include "window/windowing.h"

namespace streambox {

// proto/plan.proto says what these mean.
enum class ViewContents { kAllRows, kLatestRow, kLatestGroup, kLastRow };

// The values of a side input, by window. It keeps the bundles they arrived in until they are
// spilled. Not thread-safe, but what values() returns is, once the window has closed or had a pane.
class SideInputStore {
  class WindowValues;

 public:
  // Values on their way to disk. Any one thread may write them while the store is used.
  class Spill {
   public:
    // Throws SpillError.
    void write(SpillArea& area);

   private:
    friend SideInputStore;

    struct Part {
      Window window;
      // What the window had, and a copy of the state handles of it that are to be written.
      std::shared_ptr<const PagedValues> source;
      std::shared_ptr<WindowValues> taken;
    };

    std::vector<Part> parts_;
  };

  explicit SideInputStore(const Windowing& windowing,
                          ViewContents contents = ViewContents::kAllRows)
      : windowing_(windowing), contents_(contents) {}

  // Every span must name its window. Rows whose window is closed at `epoch` are dropped.
  void add(const BundleSlice& bundle_slice, Timestamp epoch);

  // Empty for a window that got no rows. Spilling leaves their order as it is. Throws
  // std::out_of_range for a window that may have been discarded.
  std::shared_ptr<const PagedValues> values(const Window& window) const;

  // How many panes there have been, and that count as of a window's latest, or of the latest among
  // the windows with one end. All are 0 if only closed windows can be read.
  uint64_t updates() const { return updates_; }
  uint64_t version(const Window& window) const;
  uint64_t latest_version(Timestamp window_max_timestamp) const;

  // Those windows are kept for late records, but the oldest are discarded while together they have
  // over `max_bytes`, in memory or on disk, or are very many.
  void expire_windows_ending_before(Timestamp timestamp, size_t max_bytes);
  void clear();

  // Its values' shares of the bundles that they are in. Unless that is 0 there is a last window.
  size_t held_bytes() const { return held_bytes_; }
  Timestamp last_window_end() const { return windows_.rbegin()->first.max_timestamp; }

  // Takes about `bytes` from the last windows. One spill must end before the next begins.
  Spill begin_spill(size_t bytes) const;
  void end_spill(const Spill& written);

  void snapshot_state(Snapshot& snapshot);
  // Adds the values of a FrameKind::kViewValues. Throws std::invalid_argument.
  void restore_state(SlabAllocator& allocator, ByteReader& frame);

  const Windowing& windowing() const { return windowing_; }
  uint64_t late_rows() const { return late_rows_; }

 private:
  struct Entry {
    // The same as `values`, unless those are a paged group.
    std::shared_ptr<WindowValues> own;
    std::shared_ptr<const PagedValues> values;
    uint64_t version = 0;
    int64_t pane_index = 0;
    StateHandleId state_handle = 0;
    // Of its values, wherever they are now.
    size_t bytes = 0;
  };

  Entry& entry_of(const Window& window);
  void resize(const Window& window, Entry& entry, size_t bytes);
  void replace(Entry& entry, const BundleSlice& bundle_slice, const Span& span);
  void set_values(Entry& entry, std::shared_ptr<WindowValues> own);

  const Windowing windowing_;
  const ViewContents contents_;
  std::map<Window, Entry> windows_;
  size_t held_bytes_ = 0;
  // The windows that end before this have expired.
  Timestamp expired_before_ = kMinTimestamp;
  size_t expired_count_ = 0;
  size_t expired_bytes_ = 0;
  // From the end of the first window that was discarded to that of the last.
  std::optional<Window> discarded_;
  uint64_t updates_ = 0;
  uint64_t late_rows_ = 0;
};

}  // namespace streambox
