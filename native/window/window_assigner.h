#pragma once

#include "record/window.h"

namespace streambox {

// Fixed or sliding windows: one of length `size` starts at `offset` plus each multiple of `period`.
//
// The edges of windows cut time into slices, at most two in each period. All records of a slice are
// in the same windows, so they are stored once however many windows overlap.
//
// The assigner applies one formula to all timestamps, but Beam's Java window functions do not.
// Before `offset - period` they round towards zero, and FixedWindows cuts its last window short at
// the end of the global window. To match Beam at those times, a host gives the rows explicit
// windows.
class WindowAssigner {
 public:
  // Throws std::invalid_argument unless 0 <= offset < period <= size <= kMaxTimestamp.
  WindowAssigner(Timestamp size, Timestamp period, Timestamp offset);

  Timestamp size() const { return size_; }
  Timestamp period() const { return period_; }
  Timestamp offset() const { return offset_; }

  // The greatest number of windows that contain any one timestamp.
  size_t overlap() const { return static_cast<size_t>((size_ - 1) / period_ + 1); }

  // The offset within a period at which windows end, or 0 if they end where other windows start.
  Timestamp inner_edge() const { return size_ % period_; }

  // The starts of the earliest and latest windows that hold `timestamp`.
  Timestamp first_start(Timestamp timestamp) const {
    return last_start(timestamp - size_) + period_;
  }
  Timestamp last_start(Timestamp timestamp) const;

  Timestamp slice_start(Timestamp timestamp) const;

  Window window_at(Timestamp start) const { return Window::interval(start, start + size_); }

 private:
  Timestamp size_;
  Timestamp period_;
  Timestamp offset_;
};

}  // namespace streambox
