// The functions of dates and timestamps that need the calendar.

#include "rows/calendar.h"
#include "rows/scalar_function.h"

namespace streambox {
namespace {

// Checks a call of a DATE and a unit, and returns the unit.
calendar::Unit calendar_unit_of(const BoundCall& call, FieldType result, calendar::Unit last) {
  call.require_signature(result, {FieldType::kDate, FieldType::kInt64});
  const int64_t* const unit = call.arguments[1].literal<int64_t>();
  call.require(unit != nullptr && *unit >= 0 && *unit <= static_cast<int64_t>(last),
               "takes one of its units as a literal");
  return static_cast<calendar::Unit>(*unit);
}

EvaluatorRef bind_date_part(const BoundCall& call) {
  const auto unit = calendar_unit_of(call, FieldType::kInt64, calendar::Unit::kIsoDayOfWeek);
  return scalar_function<int64_t, int64_t, int64_t>(call, [unit](int64_t date, int64_t /*unit*/) {
    return calendar::part_of(static_cast<int32_t>(date), unit);
  });
}

EvaluatorRef bind_date_floor_or_ceil(const BoundCall& call) {
  const auto unit = calendar_unit_of(call, FieldType::kDate, calendar::Unit::kDay);
  const auto round = call.function == Function::kDateFloor ? calendar::floor : calendar::ceil;
  return scalar_function<int64_t, int64_t, int64_t>(call, [=](int64_t date, int64_t /*unit*/) {
    return round(static_cast<int32_t>(date), unit);
  });
}

// Returns the type of the call's first argument, which must be a DATE or a DATETIME.
FieldType time_type_of(const BoundCall& call) {
  call.require(!call.arguments.empty() && (call.arguments[0].type == FieldType::kDate ||
                                           call.arguments[0].type == FieldType::kDateTime),
               "takes a DATE or a DATETIME");
  return call.arguments[0].type;
}

calendar::DateAndTime date_and_time(int64_t value, FieldType type) {
  return type == FieldType::kDate ? calendar::DateAndTime{static_cast<int32_t>(value), 0}
                                  : calendar::split(value);
}

// To count months, Calcite first subtracts the time of day, which wraps around on the earliest day.
calendar::DateAndTime for_counting_months(int64_t value, FieldType type) {
  calendar::DateAndTime result = date_and_time(value, type);
  if (int64_t midnight = 0; __builtin_sub_overflow(value, result.millis, &midnight)) {
    result.date = calendar::split(midnight).date;
  }
  return result;
}

EvaluatorRef bind_add_months(const BoundCall& call) {
  const FieldType type = time_type_of(call);
  call.require_signature(type, {type, FieldType::kInt32});
  return scalar_function<int64_t, int64_t, int64_t>(call, [type](int64_t time, int64_t months) {
    const auto [date, millis] = for_counting_months(time, type);
    const int64_t sum = calendar::add_months(date, static_cast<int32_t>(months));
    return type == FieldType::kDate ? sum : sum * calendar::kMillisPerDay + millis;
  });
}

EvaluatorRef bind_months_between(const BoundCall& call) {
  const FieldType type = time_type_of(call);
  call.require_signature(FieldType::kInt32, {type, type});
  return scalar_function<int64_t, int64_t, int64_t>(call, [type](int64_t later, int64_t earlier) {
    return calendar::months_between(for_counting_months(later, type),
                                    for_counting_months(earlier, type));
  });
}

EvaluatorRef bind_format_time(const BoundCall& call) {
  const FieldType type = time_type_of(call);
  call.require_signature(FieldType::kString, {type});
  return scalar_function<std::string_view, int64_t>(
      call, [type](ScratchArena& arena, int64_t time) {
        constexpr std::string_view kTemplate = "0000-00-00 00:00:00";
        constexpr size_t kDateLength = 10;
        char* const text = arena.allocate_text(kTemplate.size());
        kTemplate.copy(text, kTemplate.size());
        // As in Calcite, a negative number's digits become the characters below '0'.
        const auto write = [text](size_t first, size_t digits, int64_t number) {
          for (; digits > 0; number /= 10) {
            text[first + --digits] = static_cast<char>('0' + number % 10);
          }
        };
        const auto [date, millis] = date_and_time(time, type);
        const calendar::CivilDate civil = calendar::to_civil(date);
        write(0, 4, civil.year);
        write(5, 2, civil.month);
        write(8, 2, civil.day);
        write(11, 2, millis / 3'600'000);
        write(14, 2, millis / 60'000 % 60);
        write(17, 2, millis / 1000 % 60);
        return std::string_view(text, type == FieldType::kDate ? kDateLength : kTemplate.size());
      });
}

}  // namespace

std::span<const FunctionDefinition> time_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kDatePart, "DATE_PART", bind_date_part},
      {Function::kDateFloor, "DATE_FLOOR", bind_date_floor_or_ceil},
      {Function::kDateCeil, "DATE_CEIL", bind_date_floor_or_ceil},
      {Function::kAddMonths, "ADD_MONTHS", bind_add_months},
      {Function::kMonthsBetween, "MONTHS_BETWEEN", bind_months_between},
      {Function::kFormatTime, "FORMAT_TIME", bind_format_time},
  };
  return kFunctions;
}

}  // namespace streambox
