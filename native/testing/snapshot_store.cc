#include "testing/snapshot_store.h"

#include "testing/pages.h"

namespace streambox {

void SnapshotStore::store(const PagedValues& snapshot) {
  constexpr uint8_t kFrame = 0;
  constexpr uint8_t kReusedPiece = 2;
  std::map<PieceId, const Piece*> earlier;
  for (const Piece& piece : pieces_) earlier[piece.id] = &piece;
  std::vector<Piece> pieces;
  written_bytes_ = 0;
  const std::string bytes = read_all(snapshot).bytes;
  for (ByteReader in(bytes); !in.at_end();) {
    const auto kind = in.number<uint8_t>();
    if (kind == kFrame) {
      put_sized(pieces.back().frames.emplace_back(), in.sized());
      written_bytes_ += pieces.back().frames.back().size();
      continue;
    }
    pieces.push_back({in.number<NodeId>(), in.number<PieceId>()});
    in.take(2 * sizeof(uint32_t));
    if (kind == kReusedPiece) pieces.back() = *earlier.at(pieces.back().id);
  }
  pieces_ = std::move(pieces);
}

void SnapshotStore::restore(Engine& engine, const Task& task) const {
  for (const Piece& piece : pieces_) {
    for (const std::string& frame : piece.frames) engine.restore(task.id, piece.node, frame);
  }
}

size_t SnapshotStore::total_bytes() const {
  size_t bytes = 0;
  for (const Piece& piece : pieces_) {
    for (const std::string& frame : piece.frames) bytes += frame.size();
  }
  return bytes;
}

}  // namespace streambox
