#pragma once

#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "spill/spill_file.h"
#include "spill/spill_policy.h"

namespace streambox {

class SpillArea;

// A block of bytes in a job's spill file, whose space is freed when the Tile is destroyed. Any
// thread may read it. It must not outlive its SpillArea.
class Tile {
 public:
  Tile(Tile&& other) noexcept;
  Tile& operator=(Tile&&) = delete;
  ~Tile();

  size_t size() const { return size_; }

  // Reads size() bytes into `out`. Throws SpillError unless they match the checksum of what was
  // written.
  void read(char* out) const;
  // Asks the kernel to read the tile ahead, and does not wait.
  void read_ahead() const;

 private:
  friend class SpillArea;
  Tile(SpillArea& area, uint64_t offset, size_t size, uint64_t checksum)
      : area_(&area), offset_(offset), size_(size), checksum_(checksum) {}

  SpillArea* area_;
  const uint64_t offset_;
  const size_t size_;
  const uint64_t checksum_;
};

// A job's space on disk: one file, which is created when it is first needed and whose freed space
// is reused. The space goes back to the file system whenever no tile is left. Thread-safe.
class SpillArea {
 public:
  // Removes the spill files that crashed jobs have left in the directory.
  SpillArea(std::string directory, const SpillPolicy& policy);

  const SpillPolicy& policy() const { return policy_; }

  // Writes the bytes to a new tile. Throws SpillError.
  Tile write(std::string_view bytes);

  // The total that has ever been written.
  uint64_t written_bytes() const { return written_bytes_; }
  // The total that has ever been read back.
  uint64_t read_bytes() const { return read_bytes_; }
  // The size of the tiles that still exist.
  uint64_t held_bytes() const { return held_bytes_; }

  // How many tasks are reading spilled key ranges back. The scheduler of those tasks guards this
  // count with its own lock.
  size_t running_readers = 0;

 private:
  friend class Tile;

  // A slot is the range of the file that holds one tile, and its size is a power of two. Returns
  // the offset of a slot for `size` bytes.
  uint64_t allocate_slot(size_t size);
  void free_slot(uint64_t offset, size_t size) noexcept;
  void release_disk_space() noexcept;

  const std::string directory_;
  const SpillPolicy policy_;
  std::atomic<uint64_t> written_bytes_ = 0;
  std::atomic<uint64_t> read_bytes_ = 0;
  std::atomic<uint64_t> held_bytes_ = 0;

  std::mutex mutex_;
  // The file is opened before any tile exists, so tiles use it without the lock.
  std::unique_ptr<SpillFile> file_;
  // The removal of earlier files, which the destructor waits for.
  std::future<void> removal_;
  uint64_t end_ = 0;
  size_t tile_count_ = 0;
  // The offsets of the free slots, indexed by the base-2 logarithm of their size. The unwritten
  // part of a slot takes no disk space.
  std::array<std::vector<uint64_t>, 64> free_slots_;
};

}  // namespace streambox
