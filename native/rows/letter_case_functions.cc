// UPPER and LOWER. Each release of Java has its own version of Unicode, so the tables for the
// characters beyond ASCII are arguments, whose layouts proto/expression.proto gives.

#include <string>
#include <unordered_map>

#include "rows/scalar_function.h"
#include "rows/wtf8.h"

namespace streambox {
namespace {

// Decides whether a capital sigma ends a word, as Java's BreakIterator finds words. Immutable.
class WordClasses {
 public:
  explicit WordClasses(std::string_view table) {
    for (; table.size() >= sizeof(uint32_t); table.remove_prefix(sizeof(uint32_t))) {
      uint32_t range = 0;
      for (const char byte : table.substr(0, sizeof(uint32_t))) {
        range = range << 8 | static_cast<uint8_t>(byte);
      }
      ranges_.push_back(range);
    }
    std::ranges::sort(ranges_);
  }

  bool is_final(std::string_view before, std::string_view after) const {
    return reaches_cased(before, /*is_forwards=*/false) &&
           !reaches_cased(after, /*is_forwards=*/true);
  }

 private:
  static constexpr uint32_t kCased = 1;
  static constexpr uint32_t kLetter = 2;
  static constexpr uint32_t kDigit = 4;
  static constexpr uint32_t kJoinsLetters = 8;
  static constexpr uint32_t kJoinsDigits = 16;
  static constexpr uint32_t kMark = 32;
  static constexpr uint32_t kIgnored = 64;
  static constexpr uint32_t kJoins = kJoinsLetters | kJoinsDigits;

  uint32_t flags_of(char32_t character) const {
    const auto next = std::ranges::upper_bound(ranges_, character << 8 | 0xff);
    return next == ranges_.begin() ? 0 : *std::prev(next) & 0xff;
  }

  // Returns whether the word of a letter has a cased character in the text on one side of it.
  bool reaches_cased(std::string_view text, bool is_forwards) const {
    // The last letter or digit, and the last character of any kind but an ignored one.
    uint32_t base = kLetter;
    uint32_t previous = kLetter;
    bool has_cased = false;
    while (!text.empty()) {
      const char32_t character = is_forwards ? wtf8::pop_front(text) : wtf8::pop_back(text);
      const uint32_t flags = flags_of(character);
      const bool is_base = (flags & (kLetter | kDigit)) != 0;
      // Java sees the end of a word after any surrogate pair that does not begin the text.
      const bool is_pair = character >= wtf8::kFirstSupplementary;
      if (is_pair && !is_forwards && !text.empty()) return has_cased && is_base;
      if ((flags & kIgnored) != 0) continue;
      if (!continues_word(base, previous, flags, is_forwards)) return false;
      // Backwards, marks come before the character that carries them, and are in the word only if
      // that is.
      has_cased = has_cased || (flags & kCased) != 0;
      if (has_cased && (is_forwards || is_base)) return true;
      if (is_pair) return false;
      if (is_base) base = flags;
      if ((flags & kMark) == 0 || (previous & kJoins) == 0) previous = flags;
    }
    return false;
  }

  // Punctuation is inside a word only between two letters or two digits, and carries no marks.
  static bool continues_word(uint32_t base, uint32_t previous, uint32_t next, bool is_forwards) {
    if ((next & kMark) != 0) return !is_forwards || (previous & kJoins) == 0;
    if ((previous & kJoins) != 0) return (next & base & (kLetter | kDigit)) != 0;
    if ((next & (kLetter | kDigit)) != 0) return true;
    const uint32_t joins = (base & kLetter) != 0 ? kJoinsLetters : kJoinsDigits;
    return (next & joins) != 0 && (is_forwards || (previous & kMark) == 0);
  }

  // Each is the first character of a range, shifted left by a byte, and then the range's flags.
  std::vector<uint32_t> ranges_;
};

// Converts text to one case. Immutable.
class CaseMapping {
 public:
  // With no word classes, no sigma is final.
  CaseMapping(char first_letter, std::string_view table, std::string_view word_classes)
      : first_letter_(first_letter), words_(word_classes) {
    while (!table.empty()) {
      const char32_t character = wtf8::pop_front(table);
      const std::string_view mapped = table.substr(0, table.find(' '));
      mappings_.emplace(character, mapped);
      table.remove_prefix(std::min(mapped.size() + 1, table.size()));
    }
  }

  std::string_view apply(ScratchArena& arena, std::string_view text) const {
    const bool is_ascii = wtf8::is_ascii(text);
    size_t size = is_ascii ? text.size() : 0;
    if (!is_ascii) for_each_mapped(text, [&](std::string_view part) { size += part.size(); });
    char* const result = arena.allocate_text(size);
    char* end = result;
    const auto append = [&](std::string_view part) {
      end = std::transform(part.begin(), part.end(), end, [first = first_letter_](char byte) {
        return static_cast<char>(byte >= first && byte < first + 26 ? byte ^ 0x20 : byte);
      });
    };
    if (is_ascii) {
      append(text);
    } else {
      for_each_mapped(text, append);
    }
    return {result, size};
  }

 private:
  // Calls `use` with the mapping of each character, in which ASCII is still to be converted.
  template <typename Use>
  void for_each_mapped(std::string_view text, Use use) const {
    for (std::string_view rest = text; !rest.empty();) {
      const char* const start = rest.data();
      const char32_t character = wtf8::pop_front(rest);
      if (character == U'Σ' && words_.is_final({text.data(), start}, rest)) {
        use("ς");
      } else if (const auto found = mappings_.find(character); found != mappings_.end()) {
        use(found->second);
      } else {
        use({start, rest.data()});
      }
    }
  }

  // The first of the 26 ASCII letters that change.
  char first_letter_;
  WordClasses words_;
  std::unordered_map<char32_t, std::string> mappings_;
};

std::string_view case_table_of(const BoundCall& call, size_t index) {
  const std::string* const table = call.arguments[index].literal<std::string>();
  call.require(table != nullptr, "takes literal tables");
  return *table;
}

EvaluatorRef bind_upper(const BoundCall& call) {
  using Text = std::string_view;
  call.require_signature(FieldType::kString, {FieldType::kString, FieldType::kString});
  return scalar_function<Text, Text, Text>(
      call,
      [mapping = CaseMapping('a', case_table_of(call, 1), {})](
          ScratchArena& arena, Text text, Text /*table*/) { return mapping.apply(arena, text); });
}

EvaluatorRef bind_lower(const BoundCall& call) {
  using Text = std::string_view;
  call.require_signature(FieldType::kString,
                         {FieldType::kString, FieldType::kString, FieldType::kBytes});
  return scalar_function<Text, Text, Text, Text>(
      call, [mapping = CaseMapping('A', case_table_of(call, 1), case_table_of(call, 2))](
                ScratchArena& arena, Text text, Text /*table*/, Text /*classes*/) {
        return mapping.apply(arena, text);
      });
}

}  // namespace

std::span<const FunctionDefinition> letter_case_functions() {
  static constexpr FunctionDefinition kFunctions[] = {
      {Function::kUpper, "UPPER", bind_upper},
      {Function::kLower, "LOWER", bind_lower},
  };
  return kFunctions;
}

}  // namespace streambox
