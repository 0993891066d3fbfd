#include "window/window_assigner.h"

#include <stdexcept>
#include <string>

namespace streambox {

WindowAssigner::WindowAssigner(Timestamp size, Timestamp period, Timestamp offset)
    : size_(size), period_(period), offset_(offset) {
  if (offset < 0 || offset >= period || period > size || size > kMaxTimestamp) {
    throw std::invalid_argument("windows need 0 <= offset < period <= size, but have offset " +
                                std::to_string(offset) + ", period " + std::to_string(period) +
                                " and size " + std::to_string(size));
  }
}

Timestamp WindowAssigner::last_start(Timestamp timestamp) const {
  const Timestamp remainder = (timestamp - offset_) % period_;
  return timestamp - (remainder < 0 ? remainder + period_ : remainder);
}

// If the size is not a multiple of the period, windows end at inner_edge() within each period,
// which cuts the period into two slices.
Timestamp WindowAssigner::slice_start(Timestamp timestamp) const {
  const Timestamp start = last_start(timestamp);
  return timestamp - start >= inner_edge() ? start + inner_edge() : start;
}

}  // namespace streambox
