#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include "record/byte_io.h"
#include "record/timestamp.h"

namespace streambox {

// A window, as a value. Windows order by their end, which is the order in which they close.
struct Window {
  enum class Kind : uint32_t {
    kGlobal = 0,
    kInterval = 1,
    // A window of a user's WindowFn, which the engine knows only by its encoding and its maximum
    // timestamp.
    kCustom = 2,
    // Windows have not been assigned yet: each row is in whichever fixed or sliding windows hold
    // its timestamp, or starts a session there.
    kByTimestamp = 3,
  };

  Timestamp max_timestamp = kEndOfGlobalWindow;
  Timestamp start = 0;
  Kind kind = Kind::kGlobal;
  std::string encoded;

  static Window global() { return {}; }
  static Window by_timestamp() { return {0, 0, Kind::kByTimestamp, {}}; }
  static Window interval(Timestamp start, Timestamp end) {
    return {end - 1, start, Kind::kInterval, {}};
  }
  static Window custom(std::string encoded, Timestamp max_timestamp) {
    return {max_timestamp, 0, Kind::kCustom, std::move(encoded)};
  }

  void save(std::string& out) const {
    put_number(out, static_cast<uint8_t>(kind));
    if (kind == Kind::kGlobal) return;
    put_number(out, max_timestamp);
    put_number(out, start);
    put_varint_sized(out, encoded);
  }
  static Window restore(ByteReader& in) {
    const auto saved_kind = static_cast<Kind>(in.number<uint8_t>());
    if (saved_kind > Kind::kByTimestamp) throw std::invalid_argument("unknown kind of window");
    if (saved_kind == Kind::kGlobal) return global();
    return {in.number<Timestamp>(), in.number<Timestamp>(), saved_kind,
            std::string(in.varint_sized())};
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): objects to the compiler's own comparison with 0
  std::strong_ordering operator<=>(const Window&) const = default;
};

}  // namespace streambox
