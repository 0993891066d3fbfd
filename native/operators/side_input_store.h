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

// Which of its rows a side input keeps. With kAllRows it keeps them all, and otherwise each row
// replaces the one before in its window. With kLatestRow and kLatestGroup each row is a pane, and a
// window can be read from its first pane on; kLatestGroup's row has a whole group of values. With
// kAllRows and kLastRow, a window can be read only once it has closed.
enum class ViewContents { kAllRows, kLatestRow, kLatestGroup, kLastRow };

// The values of a side input, by window. The store keeps the bundles that they arrived in until
// they are spilled. The store is not thread-safe. The object that values() returns is thread-safe,
// once the window has closed or has had a pane.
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
      // `source` is the window's values when the spill began. `taken` has the segments of those
      // values that are to be written.
      std::shared_ptr<const PagedValues> source;
      std::shared_ptr<WindowValues> taken;
    };

    std::vector<Part> parts_;
  };

  explicit SideInputStore(const Windowing& windowing,
                          ViewContents contents = ViewContents::kAllRows)
      : windowing_(windowing), contents_(contents) {}

  // Requires that every span has an explicit window, rather than one that follows from timestamps.
  // Rows whose window is closed at `epoch` are dropped.
  void add(const BundleSlice& slice, Timestamp epoch);

  // Returns a window's values, which are empty if it got no rows. Spilling does not change their
  // order. Throws std::out_of_range for a window that may have been discarded.
  std::shared_ptr<const PagedValues> values(const Window& window) const;

  // updates() counts the panes that the side input has had. version() is that count as of a
  // window's latest pane, and latest_version() is the highest version among the windows that have
  // the given maximum timestamp. All three are 0 if only closed windows can be read.
  uint64_t updates() const { return updates_; }
  uint64_t version(const Window& window) const;
  uint64_t latest_version(Timestamp window_max_timestamp) const;

  // Marks the windows that end before `timestamp` as expired. Expired windows are kept for late
  // records, but the oldest are discarded while together they take over `max_bytes`, in memory or
  // on disk, or are very many.
  void expire_windows_ending_before(Timestamp timestamp, size_t max_bytes);
  void clear();

  // The memory of the values, counted as their share of the bundles that they are in.
  // last_window_end() may be called only if this is not 0.
  size_t held_bytes() const { return held_bytes_; }
  Timestamp last_window_end() const { return windows_.rbegin()->first.max_timestamp; }

  // Chooses about `bytes` of values to spill, from the windows that end last. One spill must end
  // before the next begins.
  Spill begin_spill(size_t bytes) const;
  void end_spill(const Spill& written);

  void snapshot_state(Snapshot& snapshot);
  // Adds the values in a frame of FrameKind::kViewValues. Throws std::invalid_argument if it is
  // malformed.
  void restore_state(SlabAllocator& allocator, ByteReader& frame);

  const Windowing& windowing() const { return windowing_; }
  uint64_t late_rows() const { return late_rows_; }

 private:
  struct Entry {
    // This points to the same object as `values`, or is null if the values arrived as a group that
    // is read in pages.
    std::shared_ptr<WindowValues> owned;
    std::shared_ptr<const PagedValues> values;
    uint64_t version = 0;
    int64_t pane_index = 0;
    StateHandleId state_handle = 0;
    // The size of the window's values, whether they are in memory or on disk.
    size_t bytes = 0;
  };

  Entry& entry_of(const Window& window);
  void set_entry_bytes(const Window& window, Entry& entry, size_t bytes);
  void replace(Entry& entry, const BundleSlice& slice, const Span& span);
  void set_values(Entry& entry, std::shared_ptr<WindowValues> owned);

  const Windowing windowing_;
  const ViewContents contents_;
  std::map<Window, Entry> windows_;
  size_t held_bytes_ = 0;
  // The windows that end before this have expired.
  Timestamp expired_before_ = kMinTimestamp;
  size_t expired_count_ = 0;
  size_t expired_bytes_ = 0;
  // The interval from the end of the first window that was discarded to the end of the last.
  std::optional<Window> discarded_;
  uint64_t updates_ = 0;
  uint64_t late_rows_ = 0;
};

}  // namespace streambox
