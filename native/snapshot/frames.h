#pragma once

#include <vector>

#include "record/bundle_writer.h"
#include "snapshot/snapshot.h"
#include "state/chunk.h"

// What the frames of several kinds of node have in common.

namespace streambox {

// A frame's first byte. These are stored, so their numbers must never change. docs/dev/snapshots.md
// gives the fields of each kind.
enum class FrameKind : uint8_t {
  kWatermarks = 0,
  // A chunk of values. It belongs to the next frame of any other kind.
  kChunk = 1,
  kKeys = 2,
  kClosedWindows = 3,
  kGroupRows = 4,
  kGroupValues = 5,
  kViewValues = 6,
  kQueuedRows = 7,
  kResidual = 8,
  kTestStreamTime = 9,
  kSplitPosition = 10,
};

// A frame that can be divided ends soon after it reaches this size.
inline constexpr size_t kFrameBytes = size_t{64} << 10;

inline std::string begin_frame(FrameKind kind) { return std::string(bytes_of(kind)); }

// The start of a kQueuedRows frame. Spans from put_span() follow it.
inline std::string queued_rows_header(Timestamp epoch) {
  return begin_frame(FrameKind::kQueuedRows).append(bytes_of(epoch));
}

// Joins several sequences of frames into one, in order.
Frames concatenate(std::vector<Frames> sequences);
// A single frame, which is made only when it is read.
Frames one_frame(std::function<std::string()> make);
// A frame for each page: the header, a count and the values. There is at least one frame.
Frames page_frames(std::string header, std::shared_ptr<const PagedValues> values);
Frames chunk_frames(std::vector<ChunkRef> chunks);

// The header and the bundle slice's spans, in one frame. If the bundle slice is a group that is too
// large for a bundle, chunk frames with the group's values come first.
Frames bundle_slice_frames(std::string header, BundleSlice bundle_slice);
void put_span(std::string& out, const Window& window, std::string_view pane,
              std::span<const Row> rows);
// Makes a bundle of spans that put_span() wrote end to end. Throws std::invalid_argument if they
// are malformed or have no rows.
BundleRef read_spans(SlabAllocator& allocator, std::string_view spans);

// What restoring frames needs: somewhere to put their contents, and the chunks that have come since
// the last frame of another kind. Not thread-safe; borrows the allocator and any spill area.
class RestoreContext {
 public:
  RestoreContext(SlabAllocator& allocator, SpillArea* spill)
      : allocator_(allocator), spill_(spill) {}

  void add_chunk(ByteReader& frame);
  // Hands over the chunks that have come so far. The frame that they belong to refers to them by
  // position, from 0.
  PinnedChunks take_chunks();

  // Reads the rest of a frame from bundle_slice_frames(). Throws std::invalid_argument if it has no
  // rows.
  BundleSlice read_bundle_slice(ByteReader& frame);

 private:
  SlabAllocator& allocator_;
  SpillArea* const spill_;
  std::vector<ChunkRef> chunks_;
};

}  // namespace streambox
