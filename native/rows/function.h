#pragma once

namespace streambox {

// The functions that an expression can call. proto/expression.proto describes them, and has the
// same numbers.
enum class Function {
  kAnd = 0,
  kOr = 1,
  kNot = 2,
  kIsNull = 3,
  kIsNotNull = 4,

  kEqual = 10,
  kNotEqual = 11,
  kLess = 12,
  kAtMost = 13,
  kGreater = 14,
  kAtLeast = 15,
  kIn = 16,

  kCase = 20,
  kCoalesce = 21,

  kAdd = 30,
  kSubtract = 31,
  kMultiply = 32,
  kDivide = 33,
  kRemainder = 34,
  kNegate = 35,

  kCast = 40,
  kSaturatingCast = 41,

  kTimestamp = 50,
  kWindowStart = 51,

  kCheckedCast = 100,
  kAbs = 101,
  kSign = 102,
  kFloor = 103,
  kCeil = 104,
  kSqrt = 105,
  kFloorDivide = 106,
  kFloorMod = 107,

  kRound = 110,
  kTruncate = 111,
  kPrintedInteger = 112,
  kLinearDecimal = 113,

  kDatePart = 120,
  kDateFloor = 121,
  kDateCeil = 122,
  kAddMonths = 123,
  kMonthsBetween = 124,
  kFormatTime = 125,

  kCharLength = 130,
  kSubstring = 131,
  kToWellFormed = 132,
  kConcat = 133,
  kCompareUtf16 = 134,
  kPosition = 135,
  kReplace = 136,
  kTrimLeading = 137,
  kTrimTrailing = 138,
  kLike = 139,
  kUpper = 140,
  kLower = 141,

  kFormatInteger = 150,
  kParseInteger = 151,
  kParseReal = 152,
};

}  // namespace streambox
