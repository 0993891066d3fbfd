#include "ingress/date_parser.h"

// The names of months, AM and PM are English, whatever the process's locale.
#define ONLY_C_LOCALE 1
// Once it has inlined the library's parser, GCC warns of a value that is unset only if reading it
// failed, in which case the result is discarded.
#ifndef __clang__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#ifndef __clang__
#pragma GCC diagnostic pop
#endif

#include <algorithm>
#include <vector>

#include "ingress/text.h"

namespace streambox::ingress {
namespace {

// No format has the day and the month as numbers before the year, since their order would be
// ambiguous. A space in a format matches any number of spaces, or none.
const std::vector<std::string>& date_formats() {
  static const std::vector<std::string> formats = [] {
    std::vector<std::string> all;
    for (const std::string day :
         {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"}) {
      all.push_back(day);
      for (const char* clock : {"T%H:%M", " %H:%M", " %I:%M %p"}) {
        for (const char* zone :
             {"", " Z", " %Ez", " %z", " UTC", " GMT", " UTC%Ez", " GMT%Ez", " UTC%z", " GMT%z"}) {
          all.push_back(day + clock + zone);
        }
      }
    }
    return all;
  }();
  return formats;
}

size_t count_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

// Checks a date and time whose seconds have been removed, for what the date library would wrongly
// accept. The library would split 2024-01-011:00 into a day and an hour, and take an offset that
// has no sign or has over 59 minutes.
bool has_valid_time_of_day(std::string_view minute_text) {
  const size_t colon = minute_text.find(':');
  if (colon == std::string_view::npos) return true;
  if (colon < 3 || count_digits(minute_text.substr(colon - 3)) == 3) return false;
  const std::string_view zone = minute_text.substr(colon + 3);
  const size_t offset = zone.find_first_of("0123456789");
  if (offset == std::string_view::npos) return true;
  const bool has_sign = offset > 0 && (zone[offset - 1] == '+' || zone[offset - 1] == '-');
  return has_sign &&
         (zone.size() - offset <= 2 || (zone.size() - offset >= 4 && zone[zone.size() - 2] <= '5'));
}

// Removes ":SS" and any fraction from the front of `rest`, and returns them in milliseconds.
int take_seconds(std::string_view& rest) {
  if (rest.size() < 3 || rest[0] != ':' || !is_digit(rest[1]) || !is_digit(rest[2])) return 0;
  // The two digits are tens of seconds and seconds.
  int millis = (rest[1] - '0') * 10'000 + (rest[2] - '0') * 1000;
  rest.remove_prefix(3);
  if (rest.size() < 2 || (rest[0] != '.' && rest[0] != ',') || !is_digit(rest[1])) return millis;
  rest.remove_prefix(1);
  for (int weight = 100; !rest.empty() && is_digit(rest[0]); weight /= 10) {
    millis += weight * (rest[0] - '0');
    rest.remove_prefix(1);
  }
  return millis;
}

}  // namespace

std::optional<Timestamp> DateParser::parse(std::string_view text) {
  constexpr size_t kMaxTextBytes = 64;
  // Second 60 is a leap second.
  constexpr int kMaxMillis = 60'999;
  if (text.size() > kMaxTextBytes) return std::nullopt;
  // The text before the seconds, and the text after them. The library's result for those two parts
  // is cached, and the seconds are added to it.
  std::string_view before = text;
  std::string_view after;
  int millis = 0;
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    if (count_digits(text.substr(colon + 1)) != 2) return std::nullopt;
    before = text.substr(0, colon + 3);
    after = text.substr(colon + 3);
    millis = take_seconds(after);
  }
  if (minute_text_.size() != before.size() + after.size() || !minute_text_.starts_with(before) ||
      !minute_text_.ends_with(after)) {
    minute_text_.assign(before).append(after);
    minute_ = parse_minute();
  }
  if (!minute_ || millis > kMaxMillis) return std::nullopt;
  return *minute_ + millis;
}

// Parses minute_text_, which is a date and time without its seconds. The format that matched last
// is tried first.
std::optional<Timestamp> DateParser::parse_minute() {
  if (!has_valid_time_of_day(minute_text_)) return std::nullopt;
  std::string text = minute_text_;
  // RFC 3339 allows a t and a z in lower case.
  for (char& c : text) c = c == 't' ? 'T' : c == 'z' ? 'Z' : c;
  stream_.str(text);
  const std::vector<std::string>& formats = date_formats();
  for (size_t tried = 0; tried < formats.size(); ++tried) {
    const size_t format = (last_format_ + tried) % formats.size();
    if (const std::optional<Timestamp> minute = parse_minute_as(formats[format])) {
      last_format_ = format;
      return minute;
    }
  }
  return std::nullopt;
}

std::optional<Timestamp> DateParser::parse_minute_as(const std::string& format) {
  using std::chrono::minutes;
  stream_.clear();
  stream_.seekg(0);
  date::sys_time<minutes> time;
  minutes offset(0);
  date::from_stream(stream_, format.c_str(), time, static_cast<std::string*>(nullptr), &offset);
  if (stream_.fail() || stream_.rdbuf()->in_avail() > 0) return std::nullopt;
  if (std::chrono::abs(offset) >= std::chrono::hours(24)) return std::nullopt;
  // The library would take the 24 of 24/01/31 or 31-Jan-24 for a year of the first century.
  const bool is_ancient = time + offset < date::sys_days(date::year(1000) / 1 / 1);
  if (is_ancient && count_digits(minute_text_) != 4) return std::nullopt;
  return std::chrono::milliseconds(time.time_since_epoch()).count();
}

}  // namespace streambox::ingress
