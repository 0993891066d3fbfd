#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "record/timestamp.h"

namespace streambox::ingress {

// Reads written dates and times with Howard Hinnant's date library, which is std::chrono::parse for
// compilers that lack it. The library reads from a stream, which is slow, and a column's times
// mostly differ only in their seconds. So the last minute that it read is remembered. Not
// thread-safe.
class DateParser {
 public:
  // Accepts a date whose year comes first or whose month is named, with an optional time of day and
  // an optional UTC offset. A time without an offset is in UTC. Rounds down to a millisecond.
  std::optional<Timestamp> parse(std::string_view text);

 private:
  // These two parse minute_text_, in any known format or in the given one.
  std::optional<Timestamp> parse_minute();
  std::optional<Timestamp> parse_minute_as(const std::string& format);

  // The last text without its seconds, and the time that it stands for.
  std::string minute_text_;
  std::optional<Timestamp> minute_;
  // The index of the format that last matched, which is tried first.
  size_t last_format_ = 0;
  std::istringstream stream_;
};

}  // namespace streambox::ingress
