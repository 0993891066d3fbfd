#include "flags/flag_parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <stdexcept>
#include <utility>

namespace streambox {
namespace {

// CLI11 records this as the value of a switch that was given without one.
constexpr std::string_view kSwitchIsOn = "true";

bool takes_value(const std::vector<Flag>& flags, std::string_view name) {
  return std::ranges::any_of(flags, [&](const Flag& flag) {
    return flag.kind == Flag::Kind::kValue && flag.name == name;
  });
}

[[noreturn]] void refuse_missing_value(std::string_view flag) {
  const std::string name(flag);
  throw std::invalid_argument(name + " needs a value, as in " + name + "=X");
}

// CLI11 wants the arguments last first. It would also take the word after `--flag=` as the value,
// so that an unset shell variable swallowed the next argument. The empty value is spelled out.
std::vector<std::string> to_cli11_words(std::span<const std::string_view> arguments,
                                        const std::vector<Flag>& flags) {
  std::vector<std::string> words;
  for (const std::string_view argument : arguments) {
    const std::string_view stem = argument.substr(0, argument.size() - 1);
    if (argument.ends_with('=') && takes_value(flags, stem)) {
      words.emplace_back(stem);
      words.emplace_back();
    } else {
      words.emplace_back(argument);
    }
  }
  std::ranges::reverse(words);
  return words;
}

void apply_flag(const Flag& flag, const std::vector<std::string>& values) {
  if (values.empty()) return;
  if (flag.kind == Flag::Kind::kValue) return flag.apply(flag.name, values.back());
  for (const std::string& value : values) {
    if (value == kSwitchIsOn) continue;
    throw std::invalid_argument(flag.name + " must be given without a value, but is '" + value +
                                "'");
  }
  flag.apply(flag.name, "");
}

}  // namespace

Flag switch_flag(std::string name, bool& is_given) {
  return {std::move(name), [&is_given](const auto&, const auto&) { is_given = true; },
          Flag::Kind::kSwitch};
}

ParsedArguments parse_flags(std::span<const std::string_view> arguments,
                            const std::vector<Flag>& flags, ValueSyntax syntax) {
  CLI::App app;
  app.allow_extras();
  for (const Flag& flag : flags) {
    (flag.kind == Flag::Kind::kValue ? app.add_option(flag.name) : app.add_flag(flag.name))
        ->take_all();
  }
  try {
    app.parse(to_cli11_words(arguments, flags));
  } catch (const CLI::CallForHelp&) {
    return {.shows_help = true};
  } catch (const CLI::ArgumentMismatch&) {
    if (app.count("--help") > 0) return {.shows_help = true};
    // Any word will do as a value, so only the last argument can lack one.
    refuse_missing_value(arguments.back());
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  if (syntax == ValueSyntax::kAfterEquals) {
    for (const std::string_view argument : arguments) {
      if (takes_value(flags, argument)) refuse_missing_value(argument);
    }
  }
  for (const Flag& flag : flags) apply_flag(flag, app.get_option(flag.name)->results());
  return {.rest = app.remaining()};
}

}  // namespace streambox
