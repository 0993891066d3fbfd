#include "spill/spill_area.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

namespace streambox {
namespace {

// A slot is the range of the spill file that holds one tile. Its size is a power of two.
constexpr size_t kMinSlotBytes = 256;
// Once it has no tiles, a file up to this size is truncated at once. A larger one is removed by
// another thread.
constexpr uint64_t kMaxTruncatedBytes = uint64_t{8} << 20;

size_t slot_size_log2(size_t size) { return std::bit_width(std::max(size, kMinSlotBytes) - 1); }

}  // namespace

Tile::Tile(Tile&& other) noexcept
    : area_(std::exchange(other.area_, nullptr)),
      offset_(other.offset_),
      size_(other.size_),
      checksum_(other.checksum_) {}

Tile::~Tile() {
  if (area_ != nullptr) area_->free_slot(offset_, size_);
}

void Tile::read(char* out) const {
  area_->file_->read(offset_, {out, size_});
  area_->read_bytes_ += size_;
  if (XXH3_64bits(out, size_) != checksum_) {
    throw SpillError("the spill file " + area_->file_->path() + " is corrupt: the " +
                     std::to_string(size_) + " bytes at " + std::to_string(offset_) +
                     " do not match their checksum");
  }
}

void Tile::read_ahead() const {
  if (size_ > 0) area_->file_->read_ahead(offset_, size_);
}

SpillArea::SpillArea(std::string directory, const SpillPolicy& policy)
    : directory_(std::move(directory)), policy_(policy) {
  SpillFile::remove_abandoned(directory_);
}

Tile SpillArea::write(std::string_view bytes) {
  Tile tile(*this, allocate_slot(bytes.size()), bytes.size(),
            XXH3_64bits(bytes.data(), bytes.size()));
  file_->write(tile.offset_, bytes);
  written_bytes_ += bytes.size();
  return tile;
}

uint64_t SpillArea::allocate_slot(size_t size) {
  const std::lock_guard lock(mutex_);
  if (!file_) file_ = std::make_unique<SpillFile>(directory_);
  ++tile_count_;
  held_bytes_ += size;
  std::vector<uint64_t>& slots = free_slots_[slot_size_log2(size)];
  if (slots.empty()) return std::exchange(end_, end_ + (uint64_t{1} << slot_size_log2(size)));
  const uint64_t offset = slots.back();
  slots.pop_back();
  return offset;
}

void SpillArea::free_slot(uint64_t offset, size_t size) noexcept {
  const std::lock_guard lock(mutex_);
  free_slots_[slot_size_log2(size)].push_back(offset);
  held_bytes_ -= size;
  if (--tile_count_ == 0) release_disk_space();
}

// A file system can take many seconds to free gigabytes, above all if it discards their blocks on
// the device. The caller may hold the engine's lock, so another thread removes a large file, and
// the next tile goes to a new one.
void SpillArea::release_disk_space() noexcept {
  free_slots_ = {};
  if (std::exchange(end_, 0) <= kMaxTruncatedBytes) return file_->truncate();
  file_->remove_name();
  removal_ = std::async([file = std::move(file_), earlier = std::move(removal_)]() mutable {
    file.reset();
    earlier = {};
  });
}

}  // namespace streambox
