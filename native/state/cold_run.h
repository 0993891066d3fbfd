#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "memory/pool.h"
#include "memory/slab_array.h"
#include "record/byte_io.h"
#include "record/resident_key.h"
#include "spill/spill_area.h"
#include "window/next_timers.h"

namespace streambox {

// A key and all its state, as borrowed bytes. With no window states, it only hides older versions.
struct ColdKey {
  uint64_t resident = 0;
  std::string_view bytes;
  // The earliest of its window states'. The hold is only one that is before the event time.
  NextTimers next_timers;
  std::string_view window_states;

  auto order() const { return std::pair(resident, bytes); }
};

// Keys on disk in order, in pages. Memory has a filter of the keys, and each page's first key and
// earliest next timers, so that neither a look-up nor a timer reads a page without cause.
//
// Pages are never rewritten. Taking a page's due keys raises its next timers instead, and a key
// that is earlier than its page's next timers reads as having no window states.
//
// Not thread-safe; borrows the allocator and the area. Reading and writing may throw SpillError.
class ColdRun {
 public:
  // Goes through a run in order. The key lasts until the next step.
  class Cursor {
   public:
    explicit Cursor(const ColdRun& run) : run_(run) { step(); }
    Cursor(const Cursor&) = delete;

    // Null at the end.
    const ColdKey* key() const { return key_ ? &*key_ : nullptr; }
    void step();

   private:
    const ColdRun& run_;
    size_t next_page_ = 0;
    std::string buffer_;
    ByteReader in_{{}};
    std::optional<ColdKey> key_;
  };

  // A run as it was when this was made. Another thread may read it while the run is used.
  class Frozen {
   public:
    explicit Frozen(std::shared_ptr<const ColdRun> run);

    // Returns false, and gives no keys, after the last.
    bool read_page(const std::function<void(const ColdKey&)>& on_key);

   private:
    std::shared_ptr<const ColdRun> run_;
    std::vector<NextTimers> next_timers_;
    size_t next_page_ = 0;
  };

  ColdRun(SlabAllocator& allocator, SpillArea& area, size_t page_bytes, size_t filter_bytes);

  // Add the keys in order, and finish before anything else.
  void add(const ColdKey& key);
  void finish();

  size_t bytes() const { return bytes_; }
  size_t key_count() const { return key_count_; }
  const NextTimers& next_timers() const { return next_timers_; }

  // The result borrows `buffer`.
  std::optional<ColdKey> find(uint64_t resident, std::string_view bytes, std::string& buffer) const;

  // Gives up the keys of one page that are before `limits`. There must be some.
  void take_page(const NextTimers& limits, const std::function<void(const ColdKey&)>& on_key);

  KeyRange keys() const { return {pages_.front().first_resident, last_resident_}; }
  // What the last snapshot called it, or 0 if it has changed since.
  uint64_t state_handle = 0;

  // What a page takes in memory.
  static size_t index_bytes_per_page() { return sizeof(Page); }

 private:
  struct Page {
    uint64_t first_resident;
    NextTimers next_timers;
    Tile tile;

    ByteReader read(std::string& buffer) const;
    ColdKey next_key(ByteReader& in) const { return read_key(in, next_timers); }
  };

  static ColdKey read_key(ByteReader& in, const NextTimers& page_next_timers);
  void end_page();
  std::pair<size_t, uint64_t> filter_word_and_bits(uint64_t resident) const;
  void summarise_block(size_t block);
  void summarise_run();

  SpillArea& area_;
  const size_t page_bytes_;
  Pool pool_;
  std::pmr::deque<Page> pages_{&pool_};
  // A Bloom filter with all of a key's bits in one word. May be empty.
  SlabArray<uint64_t> filter_;
  // The earliest next timers of each block of consecutive pages.
  std::vector<NextTimers> blocks_;
  size_t pages_per_block_ = 1;
  NextTimers next_timers_;
  size_t bytes_ = 0;
  size_t key_count_ = 0;

  // The page that is being written.
  std::string unwritten_;
  uint64_t first_resident_ = 0;
  uint64_t last_resident_ = 0;
  NextTimers unwritten_next_timers_;
};

}  // namespace streambox
