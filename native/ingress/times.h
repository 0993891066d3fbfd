#pragma once

#include <chrono>
#include <optional>
#include <string_view>
#include <vector>

#include "ingress/date_parser.h"
#include "ingress/ingress_spec.h"

// Conversions from the ways that records give a time. Each rounds down to a millisecond, and
// returns nothing for a value that is not a time or does not fit in a Timestamp.

namespace streambox::ingress {

// These two convert a count of `unit` since the Unix epoch, 1970.
std::optional<Timestamp> from_epoch(int64_t count, std::chrono::nanoseconds unit);
std::optional<Timestamp> from_epoch(double count, std::chrono::nanoseconds unit);

// Reads one DATETIME field of one stream. It borrows the spec, and is not thread-safe.
//
// A number does not show its unit. Unless the pipeline names one, a number is taken as milliseconds
// since 1970 only if it is unlikely to be anything else, such as seconds or a spreadsheet's days.
// Any other number throws BadRecord, which invalidates one record. If it is the first value of the
// timestamp field it throws BadStream, which fails the job. An "epoch number" here is a count of
// units since 1970. Small numbers are the exception: until the field has had a calendar time, they
// are taken as milliseconds from the stream's own start, as tests send them.
class TimeField {
 public:
  TimeField(const IngressSpec& spec, size_t field) : spec_(spec), field_(field) {}

  std::optional<Timestamp> from_text(std::string_view text) {
    const std::optional<Timestamp> time = dates_.parse(text);
    if (time) note_date();
    return time;
  }

  std::optional<Timestamp> from_epoch_number(int64_t count) {
    if (!spec_.epoch_unit_is_assumed) return from_epoch(count, spec_.epoch_unit);
    if (count >= kUsualMillisFrom && count < kUsualMillisUntil) [[likely]] {
      note_date();
    } else {
      check_unit(static_cast<double>(count));
    }
    return count;
  }

  std::optional<Timestamp> from_epoch_number(double count);

  // Records that the field has had a value that is certainly a calendar time. From then on, a small
  // number in it is refused as a missing time.
  void note_date() { origin_ = Origin::kCalendar; }

 private:
  // What the field's values have been counted from so far. A stream may count small numbers of
  // milliseconds from its own start, as tests do, and then its origin is kZero.
  enum class Origin { kUnknown, kZero, kCalendar };

  // A count in this range, from 1976 to 2286, is taken as milliseconds without further checks. The
  // range starts above every date up to 2100 that is written as yyyyMMddHHmm.
  static constexpr int64_t kUsualMillisFrom = 2101'00'00'00'00;
  static constexpr int64_t kUsualMillisUntil = 10'000'000'000'000;

  // Throws if `count` is unlikely to be milliseconds, and otherwise updates origin_.
  void check_unit(double count);
  // Returns what `count` looks like other than milliseconds, such as "seconds", or null if nothing.
  const char* other_meaning(double count) const;

  const IngressSpec& spec_;
  const size_t field_;
  Origin origin_ = Origin::kUnknown;
  DateParser dates_;
};

// Returns a TimeField for each field of the schema, whatever its type, so that the result can be
// indexed by field.
std::vector<TimeField> time_fields(const IngressSpec& spec);

}  // namespace streambox::ingress
