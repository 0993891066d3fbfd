#include "flags/flag_parser.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

namespace streambox {
namespace {

bool has_flag(const std::vector<Flag>& flags, std::string_view name, Flag::Kind kind) {
  return std::ranges::any_of(
      flags, [&](const Flag& flag) { return flag.kind == kind && flag.name == name; });
}

bool takes_value(const std::vector<Flag>& flags, std::string_view name) {
  return has_flag(flags, name, Flag::Kind::kValue);
}

// An argument, with the next one if that is its value.
struct Argument {
  std::string_view word;
  std::optional<std::string_view> value;
};

std::vector<Argument> pair_with_values(std::span<const std::string_view> words,
                                       const std::vector<Flag>& flags) {
  std::vector<Argument> arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    Argument& argument = arguments.emplace_back(Argument{words[i], std::nullopt});
    if (takes_value(flags, argument.word) && i + 1 < words.size()) argument.value = words[++i];
  }
  return arguments;
}

// CLI11 would turn a switch on if its value were empty, as an unset shell variable leaves it.
void refuse_value_of_switch(std::string_view argument, const std::vector<Flag>& flags) {
  const std::string_view name = argument.substr(0, argument.find('='));
  if (name == argument || !has_flag(flags, name, Flag::Kind::kSwitch)) return;
  throw std::invalid_argument(std::string(name) + " must be given without a value, but is '" +
                              std::string(argument.substr(name.size() + 1)) + "'");
}

[[noreturn]] void refuse_missing_value(std::string_view flag) {
  const std::string name(flag);
  throw std::invalid_argument(name + " needs a value, as in " + name + "=X");
}

// Returns the arguments in reverse order, as the CLI11 library wants them. `--flag=` becomes the
// flag and an empty argument. Otherwise CLI11 would take the next argument as the value, so that an
// unset shell variable would swallow it.
std::vector<std::string> to_cli11_words(const std::vector<Argument>& arguments,
                                        const std::vector<Flag>& flags) {
  std::vector<std::string> words;
  for (const auto& [word, value] : arguments) {
    const std::string_view stem = word.substr(0, word.size() - 1);
    const bool has_empty_value = word.ends_with('=') && takes_value(flags, stem);
    words.emplace_back(has_empty_value ? stem : word);
    if (has_empty_value || value) words.emplace_back(value.value_or(""));
  }
  std::ranges::reverse(words);
  return words;
}

void apply_flag(const Flag& flag, const std::vector<std::string>& values) {
  if (values.empty()) return;
  flag.apply(flag.name, flag.kind == Flag::Kind::kValue ? values.back() : "");
}

}  // namespace

Flag switch_flag(std::string name, bool& is_given) {
  return {std::move(name), [&is_given](const auto&, const auto&) { is_given = true; },
          Flag::Kind::kSwitch};
}

ParsedArguments parse_flags(std::span<const std::string_view> arguments,
                            const std::vector<Flag>& flags, ValueSyntax syntax) {
  const std::vector<Argument> paired = pair_with_values(arguments, flags);
  const auto is_help = [](std::string_view word) { return word == "-h" || word == "--help"; };
  if (std::ranges::any_of(paired, is_help, &Argument::word)) return {.shows_help = true};
  for (const auto& [word, value] : paired) {
    refuse_value_of_switch(word, flags);
    if (takes_value(flags, word) && (!value || syntax == ValueSyntax::kAfterEquals)) {
      refuse_missing_value(word);
    }
  }
  CLI::App app;
  // CLI11's own help flag would match any word that starts with "-h", such as a job's name.
  app.set_help_flag();
  app.allow_extras();
  for (const Flag& flag : flags) {
    (flag.kind == Flag::Kind::kValue ? app.add_option(flag.name) : app.add_flag(flag.name))
        ->take_all();
  }
  try {
    app.parse(to_cli11_words(paired, flags));
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  for (const Flag& flag : flags) apply_flag(flag, app.get_option(flag.name)->results());
  return {.rest = app.remaining()};
}

}  // namespace streambox
