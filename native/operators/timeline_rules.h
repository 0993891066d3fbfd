#pragma once

#include <array>
#include <string>

#include "operators/group_writer.h"
#include "operators/timeline.h"
#include "record/pane.h"

// What a TimelineShard does for one key. A rule has `Contents` for a TieredStateTable, and:
//   add(contents, row, out), which returns false for a row that is late;
//   advance(contents, key, watermark, out), which does some of what that makes due;
//   next_due(contents), which is the end of the global window at the latest.

namespace streambox {

// A symmetric join: each row is paired with those of the other side that are near enough in time,
// and then kept for those still to come. Its value's first word says which side it is on.
class JoinRule {
 public:
  struct Contents {
    explicit Contents(Pool& pool) : sides{Timeline(pool), Timeline(pool)} {}

    bool empty() const { return sides[0].empty() && sides[1].empty(); }
    size_t spill_values(SpillArea& /*area*/) const {
      return sides[0].held_bytes() + sides[1].held_bytes();
    }
    void save(std::string& out, PinnedChunks& /*parked*/) const {
      for (const Timeline& side : sides) side.save(out);
    }
    void restore(ByteReader& in, PinnedChunks& /*parked*/) {
      for (Timeline& side : sides) side.restore(in);
    }

    std::array<Timeline, 2> sides;
  };

  explicit JoinRule(Timestamp distance) : distance_(distance) {}

  bool add(Contents& contents, const Row& row, GroupWriter& out) {
    ByteReader in(row.value());
    const bool is_right = in.number<uint64_t>() != 0;
    const Timeline& others = contents.sides[is_right ? 0 : 1];
    for (auto other = others.first_from(row.timestamp() - distance_);
         other != others.end() && other->timestamp <= row.timestamp() + distance_; ++other) {
      pair_.assign(is_right ? other->value : in.rest()).append(is_right ? in.rest() : other->value);
      out.write({global_, kNoPane, std::max(row.timestamp(), other->timestamp)}, {}, pair_);
    }
    contents.sides[is_right ? 1 : 0].add(row.timestamp(), in.rest());
    return true;
  }

  void advance(Contents& contents, std::string_view /*key*/, Timestamp watermark,
               GroupWriter& /*out*/) const {
    for (Timeline& side : contents.sides) {
      while (!side.empty() && expiry(side.earliest()) < watermark) side.drop_earliest();
    }
  }

  Timestamp next_due(const Contents& contents) const {
    return expiry(std::min(contents.sides[0].earliest(), contents.sides[1].earliest()));
  }

 private:
  Timestamp expiry(Timestamp timestamp) const {
    return std::min(timestamp + distance_, kEndOfGlobalWindow);
  }

  const Timestamp distance_;
  const Window global_ = Window::global();
  std::string pair_;
};

// Rows wait until the watermark has passed them, and then enter the key's window in order. A result
// is a varint length, a 32-bit count, and the window's values, oldest first.
class LastRowsRule {
 public:
  struct Contents {
    explicit Contents(Pool& pool) : waiting(pool), window(&pool) {}

    bool empty() const { return waiting.empty() && window.empty(); }
    size_t spill_values(SpillArea& /*area*/) const {
      return waiting.held_bytes() + window.capacity();
    }
    void save(std::string& out, PinnedChunks& /*parked*/) const {
      waiting.save(out);
      put_short_sized(out, held());
      put_varint(out, entered);
      put_number(out, latest);
    }
    void restore(ByteReader& in, PinnedChunks& /*parked*/) {
      waiting.restore(in);
      window = in.short_sized();
      entered = in.varint();
      latest = in.number<Timestamp>();
    }
    std::string_view held() const { return std::string_view(window).substr(left_bytes); }

    Timeline waiting;
    // Sized values. Those at the front that have left the window are erased now and then.
    std::pmr::string window;
    size_t left_bytes = 0;
    uint64_t entered = 0;
    Timestamp latest = kMinTimestamp;
  };

  LastRowsRule(uint32_t count, uint32_t every) : count_(count), every_(every) {}

  static bool add(Contents& contents, const Row& row, GroupWriter& /*out*/) {
    if (row.timestamp() < contents.latest) return false;
    contents.waiting.add(row.timestamp(), row.value());
    return true;
  }

  // One row at a time, since each may give a large result. With none left, the input has ended.
  void advance(Contents& contents, std::string_view key, Timestamp /*watermark*/,
               GroupWriter& out) {
    if (contents.waiting.empty()) {
      contents.window.clear();
      return;
    }
    enter(contents, *contents.waiting.begin());
    contents.waiting.drop_earliest();
    if (contents.entered % every_ != 0) return;
    values_.clear();
    put_number(values_, static_cast<uint32_t>(std::min<uint64_t>(contents.entered, count_)));
    for (ByteReader in(contents.held()); !in.at_end();) values_ += in.sized();
    result_.clear();
    put_short_sized(result_, values_);
    out.write({global_, kNoPane, contents.latest}, key, result_);
  }

  static Timestamp next_due(const Contents& contents) {
    return std::min(contents.waiting.earliest(), kEndOfGlobalWindow);
  }

 private:
  void enter(Contents& contents, const Timeline::Entry& row) const {
    contents.window.append(bytes_of(static_cast<uint32_t>(row.value.size()))).append(row.value);
    contents.latest = row.timestamp;
    if (++contents.entered <= count_) return;
    contents.left_bytes += sizeof(uint32_t) + ByteReader(contents.held()).number<uint32_t>();
    if (contents.left_bytes > contents.held().size()) {
      contents.window.erase(0, std::exchange(contents.left_bytes, 0));
    }
  }

  const uint32_t count_;
  const uint32_t every_;
  const Window global_ = Window::global();
  std::string values_;
  std::string result_;
};

}  // namespace streambox
