#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace streambox {

// One flag of a program.
struct Flag {
  enum class Kind { kValue, kSwitch };

  // The name with its dashes, such as "--memory".
  std::string name;
  // Called if the flag was given. A repeated flag has its last value, and a switch has an empty
  // one. It throws std::invalid_argument to refuse the value.
  std::function<void(const std::string& name, const std::string& value)> apply;
  Kind kind = Kind::kValue;
};

// Returns a flag that takes no value, and sets `is_given` to true when it is given. `is_given` must
// outlive the flag.
Flag switch_flag(std::string name, bool& is_given);

// Whether a value must be written as `--flag=value`, or may also be written as `--flag value`.
enum class ValueSyntax { kAfterEquals, kAfterEqualsOrSpace };

struct ParsedArguments {
  // Whether --help or -h was given. If so, no flag has been applied and `rest` is empty.
  bool shows_help = false;
  // The arguments that are neither a known flag nor its value, in order. Unknown flags are
  // included.
  std::vector<std::string> rest;
};

// Parses a program's arguments, not including its name, and applies the flags in the order of
// `flags`. Throws std::invalid_argument, naming the flag, for a value that is missing or unwanted.
//
// The parser is CLI11. It is slow to compile, so all programs reach it through this one function.
ParsedArguments parse_flags(std::span<const std::string_view> arguments,
                            const std::vector<Flag>& flags, ValueSyntax syntax);

}  // namespace streambox
