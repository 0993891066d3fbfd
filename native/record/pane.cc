#include "record/pane.h"

namespace streambox {
namespace {

// From its top bit down, an encoded pane's first byte holds: whether metadata follows (1 bit), how
// many indices follow (3 bits), the timing (2 bits), is_last and is_first.
constexpr uint8_t kHasMetadata = 0x80;
constexpr int kIndicesShift = 4;
constexpr int kTimingShift = 2;

}  // namespace

Pane Pane::read(ByteReader& in) {
  const auto head = in.number<uint8_t>();
  const int indices = (head >> kIndicesShift) & 7;
  if (indices > 2) throw std::invalid_argument("a pane has an unknown encoding");
  Pane pane{static_cast<Timing>((head >> kTimingShift) & 3), (head & 1) != 0, (head & 2) != 0};
  if (indices > 0) pane.index = static_cast<int64_t>(in.varint());
  pane.non_speculative_index = pane.timing == Timing::kEarly ? -1 : pane.index;
  if (indices > 1) pane.non_speculative_index = static_cast<int64_t>(in.varint());
  if ((head & kHasMetadata) != 0) in.take(in.varint());
  return pane;
}

std::string Pane::encode() const {
  int indices = index == non_speculative_index || timing == Timing::kEarly ? 1 : 2;
  if ((index == 0 && non_speculative_index == 0) || timing == Timing::kUnknown) indices = 0;
  std::string bytes(
      1, static_cast<char>(indices << kIndicesShift | static_cast<int>(timing) << kTimingShift |
                           (is_last ? 2 : 0) | (is_first ? 1 : 0)));
  if (indices > 0) put_varint(bytes, index);
  if (indices > 1) put_varint(bytes, non_speculative_index);
  return bytes;
}

}  // namespace streambox
