// SQL's functions of text, which count UTF-16 code units as Java's strings do.

#include <string>

#include "record/string_order.h"
#include "rows/like_pattern.h"
#include "rows/scalar_function.h"
#include "rows/wtf8.h"

namespace streambox {
namespace {

// Checks a call whose arguments are all STRINGs.
template <typename Result, typename... Texts, typename Kernel>
EvaluatorRef function_of_strings(const BoundCall& call, FieldType result, Kernel kernel) {
  call.require_signature(result, {(static_cast<void>(Texts{}), FieldType::kString)...});
  return scalar_function<Result, Texts...>(call, std::move(kernel));
}

EvaluatorRef bind_char_length(const BoundCall& call) {
  return function_of_strings<int64_t, std::string_view>(
      call, FieldType::kInt32, [](std::string_view text) { return wtf8::length(text); });
}

// Reads text as UTF-16 code units.
class CodeUnitReader {
 public:
  explicit CodeUnitReader(std::string_view text) : rest_(text) {}

  // Returns -1 at the end.
  int64_t next() {
    if (low_surrogate_ != 0) return std::exchange(low_surrogate_, 0);
    if (rest_.empty()) return -1;
    const char32_t character = wtf8::pop_front(rest_);
    if (character < wtf8::kFirstSupplementary) return character;
    low_surrogate_ = wtf8::low_surrogate(character);
    return wtf8::high_surrogate(character);
  }

  // Skips up to `units`, and returns the last of them.
  int64_t skip(int64_t units) {
    int64_t last = -1;
    for (; units > 0 && (low_surrogate_ != 0 || !rest_.empty()); --units) last = next();
    return last;
  }

  // The second half of a pair whose first half was the last to be read, or else 0.
  char32_t low_surrogate() const { return low_surrogate_; }
  // The characters that have not been begun.
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  char32_t low_surrogate_ = 0;
};

EvaluatorRef bind_compare_utf16(const BoundCall& call) {
  return function_of_strings<int64_t, std::string_view, std::string_view>(
      call, FieldType::kInt32, [](std::string_view left, std::string_view right) -> int64_t {
        const std::strong_ordering order = compare_as_utf16(left, right);
        return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
      });
}

EvaluatorRef bind_concat(const BoundCall& call) {
  return function_of_strings<std::string_view, std::string_view, std::string_view>(
      call, FieldType::kString,
      [](ScratchArena& arena, std::string_view left, std::string_view right) {
        wtf8::Writer result(arena.allocate_text(left.size() + right.size()));
        result.append(left);
        result.append(right);
        return result.text();
      });
}

std::string_view substring_of(ScratchArena& arena, std::string_view text, int64_t start,
                              int64_t length) {
  if (length < 0) throw EvaluationError("the length of a substring is negative");
  // No text is this long, and sums of such numbers do not overflow.
  constexpr int64_t kBeyondAnyText = int64_t{1} << 60;
  start = std::clamp(start, -kBeyondAnyText, kBeyondAnyText) - 1;
  const int64_t end = std::min(start + std::min(length, kBeyondAnyText), std::ssize(text));
  start = std::max<int64_t>(start, 0);
  if (start >= end) return {};
  if (wtf8::is_ascii(text.substr(0, end))) return text.substr(start, end - start);

  CodeUnitReader units(text);
  units.skip(start);
  const char32_t first_half = units.low_surrogate();
  std::string_view whole = units.rest();
  const int64_t last = units.skip(end - start);
  whole.remove_suffix(units.rest().size());
  const bool ends_in_pair = units.low_surrogate() != 0;
  if (first_half == 0 && !ends_in_pair) return whole;

  wtf8::Writer result(arena.allocate_text(whole.size() + 2 * wtf8::kSurrogateBytes));
  if (first_half != 0) result.append_surrogate(first_half);
  if (ends_in_pair) wtf8::pop_back(whole);
  result.append(whole);
  if (ends_in_pair) result.append_surrogate(static_cast<char32_t>(last));
  return result.text();
}

EvaluatorRef bind_substring(const BoundCall& call) {
  call.require_signature(FieldType::kString,
                         {FieldType::kString, FieldType::kInt64, FieldType::kInt64});
  return scalar_function<std::string_view, std::string_view, int64_t, int64_t>(
      call, [](ScratchArena& arena, std::string_view text, int64_t start, int64_t length) {
        return substring_of(arena, text, start, length);
      });
}

EvaluatorRef bind_to_well_formed(const BoundCall& call) {
  return function_of_strings<std::string_view, std::string_view>(
      call, FieldType::kString, [](ScratchArena& arena, std::string_view text) {
        // Every surrogate starts with this byte.
        if (text.find('\xed') == std::string_view::npos) return text;
        wtf8::Writer result(arena.allocate_text(text.size()));
        while (!text.empty()) {
          const char* const start = text.data();
          const char32_t character = wtf8::pop_front(text);
          const bool is_surrogate =
              character >= wtf8::kFirstHighSurrogate && character <= wtf8::kLastSurrogate;
          result.append(is_surrogate ? "?" : std::string_view(start, text.data()));
        }
        return result.text();
      });
}

EvaluatorRef bind_position(const BoundCall& call) {
  return function_of_strings<int64_t, std::string_view, std::string_view>(
      call, FieldType::kInt32, [](std::string_view sought, std::string_view text) {
        const size_t found = text.find(sought);
        return found == std::string_view::npos ? 0 : wtf8::length(text.substr(0, found)) + 1;
      });
}

std::string_view replace_all(ScratchArena& arena, std::string_view text, std::string_view sought,
                             std::string_view replacement) {
  if (sought.empty()) return text;
  size_t matches = 0;
  for (size_t next = text.find(sought); next != std::string_view::npos;
       next = text.find(sought, next + sought.size())) {
    ++matches;
  }
  if (matches == 0) return text;
  wtf8::Writer result(
      arena.allocate_text(text.size() - matches * sought.size() + matches * replacement.size()));
  for (; matches > 0; --matches) {
    const size_t found = text.find(sought);
    result.append(text.substr(0, found));
    result.append(replacement);
    text.remove_prefix(found + sought.size());
  }
  result.append(text);
  return result.text();
}

EvaluatorRef bind_replace(const BoundCall& call) {
  using Text = std::string_view;
  return function_of_strings<Text, Text, Text, Text>(
      call, FieldType::kString, [](ScratchArena& arena, Text text, Text sought, Text replacement) {
        return replace_all(arena, text, sought, replacement);
      });
}

EvaluatorRef bind_trim(const BoundCall& call) {
  const auto pop = call.function == Function::kTrimLeading ? wtf8::pop_front : wtf8::pop_back;
  return function_of_strings<std::string_view, std::string_view, std::string_view>(
      call, FieldType::kString, [pop](std::string_view text, std::string_view unwanted) {
        for (std::string_view shorter = text; !shorter.empty(); text = shorter) {
          const char32_t character = pop(shorter);
          bool is_unwanted = false;
          for (std::string_view rest = unwanted; !rest.empty() && !is_unwanted;) {
            is_unwanted = wtf8::pop_front(rest) == character;
          }
          if (!is_unwanted) break;
        }
        return text;
      });
}

EvaluatorRef bind_like(const BoundCall& call) {
  call.require_signature(FieldType::kBoolean, {FieldType::kString, FieldType::kString});
  const std::string* const pattern = call.arguments[1].literal<std::string>();
  call.require(pattern != nullptr, "takes a literal pattern");
  return scalar_function<int64_t, std::string_view, std::string_view>(
      call, [parsed = LikePattern(*pattern)](std::string_view text, std::string_view /*pattern*/) {
        return parsed.matches(text) ? 1 : 0;
      });
}

}  // namespace

std::span<const FunctionDefinition> text_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kCharLength, "CHAR_LENGTH", bind_char_length},
      {Function::kCompareUtf16, "COMPARE_UTF16", bind_compare_utf16},
      {Function::kConcat, "CONCAT", bind_concat},
      {Function::kSubstring, "SUBSTRING", bind_substring},
      {Function::kToWellFormed, "TO_WELL_FORMED", bind_to_well_formed},
      {Function::kPosition, "POSITION", bind_position},
      {Function::kReplace, "REPLACE", bind_replace},
      {Function::kTrimLeading, "TRIM_LEADING", bind_trim},
      {Function::kTrimTrailing, "TRIM_TRAILING", bind_trim},
      {Function::kLike, "LIKE", bind_like},
  };
  return kFunctions;
}

}  // namespace streambox
