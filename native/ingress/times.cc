#include "ingress/times.h"

#include <cmath>

#include "ingress/text.h"

// std::chrono::parse would serve, but libstdc++ has it only from GCC 14, and it reads from a
// stream.

namespace streambox::ingress {
namespace {

using std::chrono::hours;
using std::chrono::milliseconds;
using std::chrono::minutes;

constexpr int64_t kNanosPerMilli = 1'000'000;

// Consumes the parts of a time from the front. A part that is wrong spoils the whole.
class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  std::optional<Timestamp> read() {
    milliseconds time = date();
    if (skip('T') || skip('t') || skip(' ')) {
      time += time_of_day();
      time -= zone_offset();
    }
    if (!is_sound_ || !rest_.empty()) return std::nullopt;
    return time.count();
  }

 private:
  milliseconds date() {
    const std::chrono::year year(number(4, 9999));
    expect('-');
    const std::chrono::month month(number(2, 12));
    expect('-');
    const std::chrono::year_month_day day(year, month, std::chrono::day(number(2, 31)));
    is_sound_ &= day.ok();
    return is_sound_ ? std::chrono::sys_days(day).time_since_epoch() : milliseconds(0);
  }

  milliseconds time_of_day() {
    milliseconds time = hours(number(2, 23));
    expect(':');
    time += minutes(number(2, 59));
    if (!skip(':')) return time;
    // 60 is a leap second.
    time += std::chrono::seconds(number(2, 60));
    if (skip('.') || skip(',')) {
      is_sound_ &= has_digit();
      for (int weight = 100; has_digit(); weight /= 10) time += milliseconds(weight * number(1, 9));
    }
    return time;
  }

  minutes zone_offset() {
    skip(' ');
    if (skip('Z') || skip('z')) return minutes(0);
    if (rest_.starts_with("UTC") || rest_.starts_with("GMT")) rest_.remove_prefix(3);
    const bool is_west = skip('-');
    if (!is_west && !skip('+')) return minutes(0);
    minutes offset = hours(number(2, 23));
    if (skip(':') || has_digit()) offset += minutes(number(2, 59));
    return is_west ? -offset : offset;
  }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && has_digit(); --digits) {
      value = value * 10 + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    is_sound_ &= digits == 0 && value <= most;
    return value;
  }

  bool has_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  void expect(char c) { is_sound_ &= skip(c); }

  bool skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

}  // namespace

std::optional<Timestamp> from_iso_8601(std::string_view text) { return TimeReader(text).read(); }

std::optional<Timestamp> from_epoch(int64_t count, std::chrono::nanoseconds unit) {
  if (unit == milliseconds(1)) return count;
  const __int128_t nanos = __int128_t{count} * unit.count();
  const __int128_t millis = nanos / kNanosPerMilli - (nanos % kNanosPerMilli < 0 ? 1 : 0);
  if (millis < INT64_MIN || millis > INT64_MAX) return std::nullopt;
  return static_cast<Timestamp>(millis);
}

std::optional<Timestamp> from_epoch(double count, std::chrono::nanoseconds unit) {
  // To the nearest microsecond first: as a double, 1700000000.123 s is just short of its
  // millisecond.
  const long double micros = std::round(static_cast<long double>(count) * unit.count() / 1000);
  if (std::isnan(micros) || std::abs(micros) >= 0x1p63L) return std::nullopt;
  return from_epoch(static_cast<int64_t>(micros), std::chrono::microseconds(1));
}

}  // namespace streambox::ingress
