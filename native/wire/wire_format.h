#pragma once

#include <optional>
#include <string>

#include "record/bundle_slice.h"
#include "record/bundle_writer.h"
#include "wire/shape.h"

// Beam's wire format, in which an SDK harness sends and takes elements. Malformed bytes throw
// std::invalid_argument.

namespace streambox {

// These two use Beam's window coders. A custom window is its maximum timestamp and then its
// length-prefixed encoding.
Window read_window(ByteReader& in, Window::Kind kind);
void write_window(std::string& out, const Window& window);

// How the windowed values of one PCollection correspond to rows. Immutable.
struct WireFormat {
  Window::Kind windows = Window::Kind::kGlobal;
  // This is set if an element is a KV whose key becomes the row's key.
  std::optional<CoderShape> key;
  CoderShape value;
  // Whether a row's value is a group (all the values of a key and window), which is an iterable on
  // the wire. Only encode() uses this.
  bool grouped = false;
  size_t max_sent_group_bytes = size_t{8} << 20;

  // Writes a row for each window of each element. Does not flush.
  void decode(std::string_view elements, BundleWriter& out) const;

  // Encodes the rows as elements. Requires that their windows have been assigned. A group of over
  // max_sent_group_bytes becomes a state-backed iterable, which has only `group_token`, by which
  // the harness can ask for its values.
  std::string encode(const BundleSlice& slice, std::string_view group_token = {}) const;
};

}  // namespace streambox
